"""The compiled path of a stream: sample formats, frames, the FFT, and the loop that runs stages."""
