"""The gpuadd command."""
