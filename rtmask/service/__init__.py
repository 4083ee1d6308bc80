"""rtmask in the background: its control channel, its saved settings and its systemd unit."""
