#!/usr/bin/env python3
"""Checks each #include against the table of layers in docs/project/architecture.md."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROW = re.compile(r"^\| `(\w+)` \| .* \| (no|reads|writes|front end) \|$", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
OS_HEADER = re.compile(
    r"sys/.*|(unistd|fcntl|dirent|dlfcn|poll|sched|signal)\.h|filesystem|fstream|iostream|cstdio"
)
C_HEADER = re.compile(r"std\w+\.h|string\.h")
# Adapters, whose callers have that library anyway.
ADAPTERS = {"mpi": "mpi.h", "hwloc": "hwloc.h"}


@dataclass(frozen=True)
class Layer:
    position: int
    reach: str


def layer_of(header: str) -> str | None:
    folder, slash, _ = header.removeprefix("locus/").partition("/")
    return folder if slash else None


def fault_in_public_header(path: Path, header: str) -> str | None:
    is_standard = ("." not in header and "/" not in header) or C_HEADER.fullmatch(header)
    is_adapted = header in (ADAPTERS.get(path.stem), ADAPTERS.get(path.parent.name))
    if header.startswith("locus/") or is_standard or is_adapted:
        return None
    return "a public header includes only public and standard ones"


def fault_in_layer(own: str, quoted: bool, header: str, layers: dict[str, Layer]) -> str | None:
    if not quoted:
        is_pure = layers[own].reach == "no"
        return f"{own} does not touch the OS" if is_pure and OS_HEADER.fullmatch(header) else None
    other = layer_of(header)
    if other is None:
        return None if layers[own].reach == "front end" else "only front ends include this"
    if other != own and (other not in layers or layers[other].position > layers[own].position):
        return f"{other} is not above {own}"
    if other != own and layers[other].reach == "front end":
        return "front ends do not include each other"
    return None


def faults(root: Path) -> Iterator[str]:
    rows = ROW.findall((root / "docs/project/architecture.md").read_text())
    layers = {name: Layer(position, reach) for position, (name, reach) in enumerate(rows)}
    for folder in ("include", "src", "python"):
        for path in sorted((root / folder).rglob("*.[ch]*")):
            name = path.relative_to(root)
            if path.suffix not in (".c", ".h", ".cpp", ".hpp"):
                continue
            own = folder if folder == "python" else layer_of("/".join(name.parts[1:]))
            if own is not None and own not in layers:
                yield f"{name}: the table lacks the layer {own}"
                continue
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if not (found := INCLUDE.match(line)):
                    continue
                fault = fault_in_public_header(path, found[2]) if folder == "include" else None
                if own is not None:
                    fault = fault or fault_in_layer(own, found[1] == '"', found[2], layers)
                if fault:
                    yield f"{name}:{number}: {found[2]}: {fault}"


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    sys.exit("\n".join(faults(tree)) or None)
