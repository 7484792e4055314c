"""The command line, and the table of results."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import (
    allocator,
    claims,
    discovery,
    fleet,
    groups,
    large_inputs,
    launch,
    pictures,
    scale,
    site,
    tasks,
    workers,
)
from benchmarks.measure import BenchError, Result, Setup

BENCHMARKS: dict[str, Callable[[Setup], Iterable[Result]]] = {
    "discovery": discovery.run,
    "launch": launch.run,
    "claims": claims.run,
    "site": site.run,
    "allocator": allocator.run,
    "groups": groups.run,
    "tasks": tasks.run,
    "workers": workers.run,
    "large": large_inputs.run,
    "pictures": pictures.run,
    "scale": scale.run,
    "fleet": fleet.run,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Measures locus beside its peers. Exit status 1 means that a bar was missed."
    )
    parser.add_argument(
        "tree",
        nargs="?",
        type=Path,
        help="a folder that holds sys/, measured besides the usual ones",
    )
    parser.add_argument(
        "--build",
        type=Path,
        default=Path(__file__).resolve().parents[2] / "build/release",
        help="a release build with -DLOCUS_BUILD_BENCHMARKS=ON (default: build/release)",
    )
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="run just this one")
    arguments = parser.parse_args()
    if arguments.tree and not (arguments.tree / "sys").is_dir():
        parser.error(f"{arguments.tree} holds no sys/")
    return arguments


def format_table(results: list[Result]) -> str:
    verdicts = {True: "met", False: "MISSED", None: ""}
    rows = [("benchmark", "on", "locus", "peer", "ratio", "bar", "")]
    rows += [(r.name, r.where, r.ours, r.peer, r.ratio, r.bar, verdicts[r.met]) for r in results]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def main() -> int:
    arguments = parse_arguments()
    setup = Setup(arguments.build.resolve(), arguments.tree and arguments.tree.resolve())
    try:
        results = [r for name in arguments.only or BENCHMARKS for r in BENCHMARKS[name](setup)]
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    print(format_table(results))
    return 1 if any(result.met is False for result in results) else 0
