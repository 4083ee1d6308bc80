"""Speed, delay and memory beside WebRTC and Speex. Close other programs first."""

import argparse
from pathlib import Path

from . import callback_speed, engine_speed, file_speed, interface_speed
from .report import Report, add_json_option
from .timing import Workload

TABLES = {
    table.__name__: table
    for table in (
        engine_speed.blocks,
        engine_speed.ways,
        engine_speed.telephone,
        engine_speed.rates,
        engine_speed.whole,
        engine_speed.formats,
        engine_speed.estimators,
        engine_speed.stages,
        engine_speed.streams,
        engine_speed.threads,
        interface_speed.startup,
        callback_speed.live,
        interface_speed.adapters,
        file_speed.files,
        file_speed.compressed,
        file_speed.memory,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=["all", *TABLES], default=["blocks"])
    parser.add_argument(
        "--audio", type=Path, help="noisy speech to time on (default: the demo clip)"
    )
    parser.add_argument("--quick", action="store_true", help="one round, and a minute for an hour")
    add_json_option(parser)
    arguments = parser.parse_args()
    recording = arguments.audio and arguments.audio.resolve()
    load = Workload(recording, 1, 60) if arguments.quick else Workload(recording, 11, 3600)
    with Report(arguments.json) as report:
        for name in TABLES if "all" in arguments.tables else arguments.tables:
            report.table(str(TABLES[name].__doc__), TABLES[name](load))


if __name__ == "__main__":
    main()
