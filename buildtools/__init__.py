"""What builds gpuadd. None of it is installed."""
