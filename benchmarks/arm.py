"""Estimates the cost on ARM without an ARM machine.

It steps through `process` on 10 ms blocks under qemu-user, the call from Python included, and
counts the instructions. llvm-mca then times that very trace on its model of a Raspberry Pi 4,
which knows nothing of cache misses.
"""

import argparse
import os
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from .report import Report, Row, add_json_option
from .timing import Workload

_PI_4, _PI_4_HZ = "cortex-a72", 1.5e9
_BLOCKS, _SECONDS_BEFORE = 2, 2
_CLASS_BITS, _BRANCH = 0x1C, 0x14  # in an instruction's top byte
# A signal stops the emulator at each mark. The first two show what a mark itself costs.
_PROGRAM = f"""
import os, signal, sys, numpy, rtmask
preset, blocks = sys.argv[1], list(numpy.load(sys.argv[2]))
process = rtmask.Denoiser(100 * len(blocks[0]), preset=preset, block_size=len(blocks[0])).process
def run(part, pid=os.getpid()):
    for block in part:
        process(block)
    os.kill(pid, signal.SIGUSR1)
parts = blocks[:-{_BLOCKS}], [], blocks[-{_BLOCKS}:]
for part in parts:
    run(part)
"""


class _Debugger:
    """As much of GDB's remote protocol as single steps need."""

    def __init__(self, path: Path, emulator: subprocess.Popen[bytes]) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._words: dict[int, bytes] = {}
        while self._socket.connect_ex(str(path)):
            if emulator.poll() is not None:
                raise SystemExit("--python must start an ARM64 Python under qemu-aarch64")
            time.sleep(0.05)
        # qemu gives single registers only to a debugger that has asked for their list.
        self.ask("qXfer:features:read:target.xml:0,400")

    def ask(self, request: str) -> str:
        self._socket.sendall(f"${request}#{sum(request.encode()) % 256:02x}".encode())
        reply = b""
        while reply[-3:-2] != b"#":
            if not (received := self._socket.recv(4096)):
                raise SystemExit("the ARM program ended early")
            reply += received
        self._socket.sendall(b"+")
        return reply[reply.index(b"$") + 1 : -3].decode()

    def step_to_mark(self) -> list[bytes]:
        """Each instruction on the way."""
        instructions: list[bytes] = []
        at = 0
        while self.ask("s").startswith("T05"):
            # Asking is what takes the time, and only a branch does not lead to the next word.
            if instructions and instructions[-1][3] & _CLASS_BITS != _BRANCH:
                at += 4
            else:
                at = int.from_bytes(bytes.fromhex(self.ask("p20")), "little")
            if at not in self._words:
                self._words[at] = bytes.fromhex(self.ask(f"m{at:x},4"))
            instructions.append(self._words[at])
        return instructions


def trace(python: Path, preset: str, rate: int) -> tuple[list[bytes], int]:
    """The instructions run for `_BLOCKS` blocks and one mark, and how many the mark takes."""
    with tempfile.TemporaryDirectory() as folder:
        audio, path = Path(folder, "blocks.npy"), Path(folder, "gdb")
        np.save(audio, Workload(None, 0, 0).audio(rate, _SECONDS_BEFORE).reshape(-1, rate // 100))
        variables = os.environ | {"QEMU_GDB": str(path), "OPENBLAS_NUM_THREADS": "1"}
        command = [python.absolute(), "-c", _PROGRAM, preset, audio]
        with subprocess.Popen(command, cwd=folder, env=variables) as emulator:
            try:
                debugger = _Debugger(path, emulator)
                debugger.ask("c")
                mark = debugger.step_to_mark()
                return debugger.step_to_mark(), len(mark)
            finally:
                emulator.kill()


def _llvm(command: str, text: str) -> str:
    words = [*command.split(), f"-mcpu={_PI_4}"]
    return subprocess.run(words, input=text, text=True, check=True, capture_output=True).stdout


def cycles(instructions: list[bytes]) -> int:
    listing = "\n".join(" ".join(map(hex, word)) for word in instructions)
    assembly = _llvm("llvm-mc --disassemble -triple=aarch64", listing)
    # llvm-mca would charge each call 100 cycles for the callee, which the trace already holds.
    assembly = re.sub(r"\tbl(r?)\t", r"\tb\1\t", assembly)
    report = _llvm("llvm-mca -mtriple=aarch64 -iterations=1 -all-views=0 -summary-view", assembly)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def estimate(python: Path, preset: str, rate: int) -> Row:
    instructions, for_mark = trace(python, preset, rate)
    share = (1 - for_mark / len(instructions)) / _BLOCKS
    seconds = cycles(instructions) * share / _PI_4_HZ
    return {
        "preset": preset,
        "Hz": rate,
        "instructions": round(len(instructions) * share),
        "Pi 4 µs": seconds * 1e6,
        "% of a Pi 4 core": seconds / 0.01 * 100,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.arm", description=__doc__)
    parser.add_argument(
        "--python",
        type=Path,
        required=True,
        help="a script that starts an ARM64 Python under qemu-aarch64, with the rtmask to measure"
        f" on its path and NUMBA_CPU_NAME={_PI_4}",
    )
    parser.add_argument("--presets", nargs="+", default=["default"])
    parser.add_argument("--rates", type=int, nargs="+", default=[8000, 16000, 48000])
    add_json_option(parser)
    arguments = parser.parse_args()
    with Report(arguments.json) as report:
        rows = [
            estimate(arguments.python, preset, rate)
            for preset in arguments.presets
            for rate in arguments.rates
        ]
        report.table("One 10 ms block on ARM64, estimated", rows)


if __name__ == "__main__":
    main()
