"""The benchmarks. Run one from the root of the repository: `python -m benchmarks.NAME`."""
