"""python -m gpuadd"""

from gpuadd._cli.commands import run

run()
