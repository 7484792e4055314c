"""`locus check --fleet` on 100 and on 1,000 snapshots of an eight-GPU node."""

import gzip
import io
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import (
    Command,
    Result,
    Setup,
    footprint,
    output_of,
    peak_mib,
    process_seconds,
    slowdown,
)
from benchmarks.trees import write_machine

FEW, MANY = 100, 1000
MACHINE = "dgx-h100"


def own_files(number: int) -> dict[str, str]:
    """Each node has its own name and amount of memory, and every tenth a kernel of its own."""
    kib = (1 << 30) - number * 4000
    return {
        "proc/sys/kernel/hostname": f"n{number}\n",
        "proc/sys/kernel/osrelease": f"6.8.{number if number % 10 == 0 else 1}\n",
        "sys/devices/system/node/node0/meminfo": f"Node 0 MemTotal: {kib} kB\n",
    }


def write_snapshots(model: Path, folder: Path) -> list[Path]:
    """Of two entries with one name the later counts, so each node's own files are appended."""
    paths = [folder / f"n{number}.tar.gz" for number in range(MANY)]
    with tarfile.open(model) as tar:
        tar.getmembers()
        end = tar.offset
    common = gzip.decompress(model.read_bytes())[:end]
    for number, path in enumerate(paths):
        own = io.BytesIO()
        with tarfile.open(fileobj=own, mode="w") as tar:
            for name, text in own_files(number).items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text)
                tar.addfile(entry, io.BytesIO(text.encode()))
        path.write_bytes(gzip.compress(common + own.getvalue(), 1))
    return paths


def run(setup: Setup) -> Iterator[Result]:
    locus = setup.built("bin/locus")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tree, model = write_machine(MACHINE, folder / "tree"), folder / "model.tar.gz"
        output_of([locus, "snapshot", "--keep-names", "--from", tree, "-o", model], {})
        paths = write_snapshots(model, folder)
        check: Command = [locus, "check", "--fail-on", "never", "--fleet"]
        few, many = [*check, *paths[:FEW]], [*check, *paths]
        times = process_seconds([many, few], {}, runs=1)
        yield slowdown("check --fleet, 1,000 nodes / 100", MACHINE, times[0], times[1], MANY / FEW)
        yield footprint("  peak memory", MACHINE, peak_mib(many, {}), None, 200)
