"""Store what PyTorch makes of the typing clip, for the test of numba's network. Run after training.

python -m tools.make_network_case
"""

from pathlib import Path

import numpy as np
import torch

from rtmask.clips import load_clip

from .training.examples import WIDTH, describe_pair, parts_of
from .training.model import load_exported, log_prior_snr

_ROOT = Path(__file__).parent.parent
_FRAMES, _KEPT_ONE_IN = 400, 10


def main() -> None:
    noisy, rate = load_clip("typing")
    example = np.zeros((_FRAMES, WIDTH), np.float32)
    describe_pair(np.stack([noisy, noisy], axis=1), rate, example)
    network = load_exported(_ROOT / "rtmask" / "data" / "network.npz")
    shown = parts_of(torch.from_numpy(example[:, None]))
    with torch.no_grad():
        log_snr = log_prior_snr(network(shown.features, {})[0], shown.bin_snrs)[:, 0]
    frames = np.arange(0, _FRAMES, _KEPT_ONE_IN)
    np.savez(_ROOT / "tests" / "data" / "network_case.npz", frames=frames, log_snr=log_snr[frames])


if __name__ == "__main__":
    main()
