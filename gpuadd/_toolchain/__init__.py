"""NVIDIA's compilers, and the way back from what they make to the user's source."""
