"""Benchmarks and batches: many runs on Dask, scored by value."""
