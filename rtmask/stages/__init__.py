"""What happens to each frame: a noise tracker, an SNR estimate, a gain rule and what follows it."""
