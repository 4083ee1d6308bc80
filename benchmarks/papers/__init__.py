"""Reproduces the two papers from a NOIZEUS folder."""
