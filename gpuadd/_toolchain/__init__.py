"""Runs NVIDIA's compilers, and maps their output back to the user's source."""
