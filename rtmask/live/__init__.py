"""From a microphone to an output.

`session.Live` runs a `router.Router`, which asks `routing` where each end should be and puts a
`path.Path` there. `system` is the one way to the machine's sound: `server/` or `portaudio`. The
device callbacks (`capture`, `playback`) are compiled, and `bridge` is their memory.
"""
