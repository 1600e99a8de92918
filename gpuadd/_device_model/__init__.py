"""One simulated GPU. A Kernel and a whole program are both its clients."""
