"""Pickles of format 1 name their classes under this module, which is now gpuadd._inspect."""

import sys
from importlib import import_module

for name in ("canvas", "diagram", "geometry", "plans", "sweeps"):
    sys.modules[f"{__name__}.{name}"] = import_module(f"gpuadd._inspect.{name}")
