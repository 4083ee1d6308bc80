"""Compiled signal processing on preallocated memory, one file per stage.

stream -> framing, fft -> noise -> snr | network -> gains -> shaping -> fft, framing

`engine` wires the stages together. `lanes`, `structs` and `compiler` are what they are written in.
"""
