"""From a microphone to an output. `session.Live` runs it; only `portaudio` imports sounddevice."""
