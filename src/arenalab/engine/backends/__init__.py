"""Where a sweep runs: CPU threads, a CUDA GPU or a Dask cluster."""
