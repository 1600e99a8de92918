"""Inspecting a launch: plans, traces, sweeps and profiles, and their pictures."""
