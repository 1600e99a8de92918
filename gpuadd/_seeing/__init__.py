"""Seeing a launch: plans, traces, sweeps and profiles, and their pictures."""

from gpuadd._seeing.plans import Plan, explain, plan
from gpuadd._seeing.profiles import Profile, profile
from gpuadd._seeing.sweeps import Sweep, sweep
from gpuadd._seeing.traces import Trace, trace

__all__ = ["Plan", "Profile", "Sweep", "Trace", "explain", "plan", "profile", "sweep", "trace"]
