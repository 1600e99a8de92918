"""Other libraries' arrays: those on a GPU, NumPy's subclasses, and Dask's."""
