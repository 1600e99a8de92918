"""Explains a simulated launch: its findings, its pictures and a thread's accesses."""
