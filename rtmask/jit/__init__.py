"""What kernels are written in, and how they are compiled and cached. It knows nothing of audio."""
