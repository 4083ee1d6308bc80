"""The `rtmask` command. `main` parses, and imports a command only when it is run."""
