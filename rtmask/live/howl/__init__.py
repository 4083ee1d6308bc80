"""The howl guard, its two detectors and its probe."""
