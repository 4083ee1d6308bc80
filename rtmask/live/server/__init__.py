"""A PulseAudio server, or PipeWire's stand-in for one, through the library that both ship with."""
