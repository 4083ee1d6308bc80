"""Each command's options. Nothing here imports numba, so `--help` is quick."""

import argparse
from collections.abc import Callable

NewCommand = Callable[[str, str], argparse.ArgumentParser]
"""Makes a command's parser from its name and summary."""
