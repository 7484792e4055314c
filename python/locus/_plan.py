"""Each rank's cores, memory, GPUs, NICs and variables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import warn
from ._options import FileName, PlanOptions, keywords_of, require_known, variables_of
from ._topology import Topology

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, kw_only=True)
class Rank:
    rank: int
    local_rank: int = field(repr=False)
    host: str = field(repr=False)
    cpus: tuple[int, ...] = field(repr=False)
    """The kernel's numbers, as `os.sched_setaffinity` takes them."""
    cpulist: str
    """The same as text: "0-13,112-125"."""
    cores: int = field(repr=False)
    memory_nodes: tuple[int, ...]
    gpus: tuple[int, ...]
    """By `Gpu.id`, which is not the runtime's index."""
    device: int | None
    """The index of its first GPU under its mask, as `torch.cuda.set_device` takes it, or None."""
    nics: tuple[str, ...]
    """The best first."""
    env: Mapping[str, str | None] = field(repr=False, hash=False)
    """The variables to set, or to unset where the value is None."""
    reasons: tuple[str, ...] = field(repr=False)
    """Why it got these, if `explain` was asked for."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    ranks: tuple[Rank, ...]
    warnings: tuple[str, ...]
    _json: str = field(repr=False)

    def to_json(self) -> str:
        """As `locus plan --format json` writes it, and `locus exec --plan` reads it."""
        return self._json


def plan_fields(native: dict[str, Any]) -> dict[str, Any]:
    return native | {"ranks": tuple(Rank(**rank) for rank in native["ranks"])}


def plan(
    source: Topology | FileName | None = None,
    *,
    env: Mapping[str, str] | None = None,
    **options: Unpack[PlanOptions],
) -> Plan:
    """Plans the ranks of one node, and changes nothing: `plan(ranks=8).ranks`.

    `source` is a Topology or what `discover` takes. `env` stands in for `os.environ`. The options
    are the flags of `locus plan` for one node, such as `ranks`, `gpus_per_rank` and `cpus`.
    """
    require_known("plan", options, PlanOptions)
    if isinstance(source, Topology):
        keywords = keywords_of({"topology": source.to_json(), **options})
    else:
        keywords = keywords_of({"source": source, **options})
    made = Plan(**plan_fields(_native.plan(keywords, variables_of(env))))
    warn(made.warnings)
    return made
