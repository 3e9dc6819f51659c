"""Benchmarks: agents by games by seeds, played by the process runner or on a Dask cluster."""
