from gpuadd._cli import run

run()
