"""Adapters for VoIP frameworks. Each needs the extra of its name."""
