"""Denoising recordings: one file, many, or a pipe."""
