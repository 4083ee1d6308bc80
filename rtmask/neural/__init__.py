"""The SNR stage of the neural presets. docs/model-card.md describes its network."""
