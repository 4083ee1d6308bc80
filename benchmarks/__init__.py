"""Measures speed, delay and quality. Run the modules with `python -m benchmarks.NAME`."""
