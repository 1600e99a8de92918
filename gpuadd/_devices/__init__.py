"""The devices: what each is, and the memory that gpuadd holds on them."""
