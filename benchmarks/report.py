"""Prints results as Markdown tables, and can keep them as JSON."""

import argparse
import json
import math
from pathlib import Path
from typing import Any, Self

Row = dict[str, Any]


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")


def _cell(value: Any) -> str:
    if not isinstance(value, float | int) and hasattr(value, "item"):
        value = value.item()
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if not value or not math.isfinite(value):
        return f"{value:g}"
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def markdown(rows: list[Row]) -> str:
    headings = list(dict.fromkeys(name for row in rows for name in row))
    cells = [headings, *([_cell(row.get(name)) for name in headings] for row in rows)]
    widths = [max(len(line[column]) for line in cells) for column in range(len(headings))]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)


class Report:
    def __init__(self, json_path: Path | None) -> None:
        self._json_path = json_path
        self._tables: dict[str, list[Row]] = {}

    def table(self, title: str, rows: list[Row]) -> None:
        self._tables[title] = rows
        print(f"\n### {title}\n\n{markdown(rows)}", flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._json_path:
            self._json_path.write_text(json.dumps(self._tables, indent=1, default=float))
