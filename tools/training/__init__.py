"""The parts of `python -m tools.train`."""
