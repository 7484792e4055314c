"""Gives each rank of a job the cores, memory, GPU and NIC that belong together.

Call `bind()` at the top of a script that a launcher starts, or ask with `discover()`, `plan()` and
`Allocator`.
"""

from . import _native
from ._allocator import Allocation, Allocator
from ._bind import bind
from ._errors import BadInput, Error, LocusWarning, SystemRefusal, Unsatisfiable
from ._plan import Plan, Rank, plan
from ._topology import Gpu, Nic, NumaNode, Topology, discover

__version__: str = _native.version

__all__ = [
    "Allocation",
    "Allocator",
    "BadInput",
    "Error",
    "Gpu",
    "LocusWarning",
    "Nic",
    "NumaNode",
    "Plan",
    "Rank",
    "SystemRefusal",
    "Topology",
    "Unsatisfiable",
    "bind",
    "discover",
    "plan",
]

# So that tracebacks show the public names.
for _error in (Error, BadInput, Unsatisfiable, SystemRefusal, LocusWarning):
    _error.__module__ = __name__
