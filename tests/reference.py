"""The first paper's SMPO in plain NumPy, as printed: the oracle for `preset="paper"`."""

import numpy as np


def smpo(audio, rate):
    hop = rate // 100
    window = np.hanning(2 * hop + 1)[:-1]
    padded = np.pad(audio.astype(np.float64), (hop, 2 * hop))
    output, estimate = np.zeros(len(padded)), 0.0
    tracker = Mcra()
    for start in range(0, len(padded) - 2 * hop + 1, hop):
        spectrum = np.fft.rfft(padded[start : start + 2 * hop] * window)
        power = np.abs(spectrum) ** 2 + 1e-30
        # The first frame is half empty, and is not learnt from.
        noise = tracker.update(power) if start else power
        gamma = np.clip(power / noise, 1e-8, 1000)
        xi = np.maximum(0.9 * estimate + 0.1 * np.maximum(gamma - 1, 0), 0.01)
        nu = np.clip(gamma * (1 - xi) / xi, -600, 600) + 1e-12
        presence = np.expm1(nu / 2) / np.expm1(nu)
        gain = presence + 0.01 * (1 - presence)
        estimate = gain * gamma
        output[start : start + 2 * hop] += np.fft.irfft(spectrum * np.sqrt(gain))
    return output[hop : hop + len(audio)]


class Mcra:
    frames = 0
    noise = presence = 0.0

    def update(self, power):
        self.frames += 1
        if self.frames <= 8:
            self.noise = self.noise + (power - self.noise) / self.frames
            self.smoothed = self.lowest = self.temporary = self.noise
            return self.noise
        self.smoothed = 0.8 * self.smoothed + 0.2 * power
        if self.frames % 100 == 0:
            self.lowest, self.temporary = np.minimum(self.temporary, self.smoothed), self.smoothed
        else:
            self.lowest = np.minimum(self.lowest, self.smoothed)
            self.temporary = np.minimum(self.temporary, self.smoothed)
        self.presence = 0.2 * self.presence + 0.8 * (self.smoothed > 5 * self.lowest)
        smoothing = 0.95 + 0.05 * self.presence
        self.noise = smoothing * self.noise + (1 - smoothing) * power
        return self.noise
