"""Runs many shell commands in one start of a lab, and reads what the probe prints."""

import base64
import json
import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

LAB = Path(__file__).resolve().parent / "bin"
BUILD = Path(os.environ.get("LOCUS_BUILD", LAB.parents[2] / "build/release")).resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "locus-lab"

MPIRUN = {
    "openmpi4": "mpirun.openmpi",
    "openmpi5": f"{CACHE}/openmpi5/bin/mpirun",
    "mpich": "mpiexec.hydra",
}
INTEL_MPIEXEC = f"{CACHE}/intelmpi/bin/mpiexec.hydra"
# In the guest, looking for devices and transports that it lacks would take most of an MPI's start.
QUICK_START = {
    "HWLOC_COMPONENTS": "-x86",
    "HWLOC_PLUGINS_PATH": "/nonexistent",
    "OMPI_MCA_coll": "basic,libnbc",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}

# The guest's files are lost when it stops, so each result leaves as one line on stdout.
RECORD = """
cd "$(mktemp -d)" && trap 'rm -rf "$PWD"' EXIT || exit 125
record() {
    SECONDS=0
    timeout -k 5 180 bash -ec "$1" >out 2>err </dev/null
    echo "$?,$SECONDS,$(base64 -w0 out),$(base64 -w0 err)"
}
"""


@dataclass(frozen=True)
class Result:
    status: int
    seconds: int
    stdout: str
    stderr: str


def in_cgroup(**settings: str) -> str:
    """Lines that move the shell into a new cgroup of the guest; cpu_max stands for cpu.max."""
    writes = [f"echo {value} >$group/{name.replace('_', '.')}" for name, value in settings.items()]
    lines = ["group=$(mktemp -d -p /sys/fs/cgroup)", *writes, "echo $$ >$group/cgroup.procs"]
    return "\n".join(lines) + "\n"


def write_gpu_topology(*numa_nodes: int) -> str:
    """A line that writes gpus.json: this machine, plus a GPU on each of these NUMA nodes."""
    gpus = [
        {"id": gpu, "vendor": "nvidia", "pci_bus_id": f"0000:f{gpu}:00.0", "numa_node": node}
        for gpu, node in enumerate(numa_nodes)
    ]
    edit = f".gpus = {json.dumps(gpus)} | .gpu_links = [] | .system.num_gpus = {len(gpus)}"
    return f"locus discover | jq {shlex.quote(edit)} >gpus.json\n"


def run_in_guest(commands: Mapping, beside_slurm: Mapping, beside_plugin: Mapping) -> dict:
    """A Result for each command. Those of the second group share one Slurm cluster, whose node n2
    keeps its last core for the system, and whose plugin is opt-in. Those of the third share one
    with cgroups and two stand-in GPUs, whose plugin places every job."""
    slurm, gpus = f"{LAB}/with-slurm", f"{LAB}/stand-in-gpus"
    # An ordinary user's srun loads it too, and may not be allowed into the build folder.
    script = (
        f"{_script(commands)}\ncp {BUILD}/lib/spank_locus.so {BUILD}/tests/placement_probe /run"
    )
    if beside_slurm:
        options = ["--node", "CoreSpecCount=1", "--plugin", "required /run/spank_locus.so opt-in"]
        script += "\n" + shlex.join([slurm, *options, "bash", "-c", _script(beside_slurm)])
    if beside_plugin:
        options = ["--cgroup", "/run/gres.conf", "--plugin", "required /run/spank_locus.so"]
        # Slurm's namespace has a /proc of its own, which needs the stand-ins again.
        inner = shlex.join([slurm, *options, "bash", "-c", f"{gpus}\n{_script(beside_plugin)}"])
        outer = f"{gpus}; locus discover --format gres -o /run/gres.conf; {inner}"
        script += "\n" + shlex.join(["unshare", "--mount", "bash", "-ec", outer])
    return _run([LAB / "numa-guest", "--"], script, [*commands, *beside_slurm, *beside_plugin])


def run_beside_slurm(commands: Mapping, *lab_flags: str) -> dict:
    """A Result for each command, run on this machine's own kernel."""
    return _run([LAB / "with-slurm", *lab_flags], _script(commands), list(commands))


def _script(commands: Mapping) -> str:
    """Runs each command in turn with `bash -e`, all in one scratch folder."""
    return "\n".join([RECORD, *(f"record {shlex.quote(text)}" for text in commands.values())])


def _run(lab: list, script: str, names: list) -> dict:
    environment = {"LAB_TIMEOUT": "900", **QUICK_START} | {
        name: value
        for name, value in os.environ.items()
        if name in ("HOME", "XDG_CACHE_HOME", "LAB_TIMEOUT") or name.lower().endswith("_proxy")
    }
    environment["PATH"] = f"{BUILD}/bin:{BUILD}/tests:{os.environ['PATH']}"
    done = subprocess.run(
        [*lab, "bash", "-c", script],
        env=environment,
        cwd="/tmp",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise RuntimeError(f"the lab ended with status {done.returncode}: {done.stderr}")
    results = dict(zip(names, map(_parse_result, done.stdout.splitlines()), strict=True))
    for name, result in results.items():
        print(f"{result.seconds:3} s, status {result.status:3}: {name}")
    return results


def _parse_result(line: str) -> Result:
    status, seconds, *streams = line.split(",")
    stdout, stderr = (base64.b64decode(text).decode(errors="replace") for text in streams)
    return Result(int(status), int(seconds), stdout, stderr)


def output(result: Result) -> str:
    """What a command printed that must have succeeded."""
    if result.status != 0:
        raise RuntimeError(f"status {result.status}: {result.stderr}")
    return result.stdout


@dataclass(frozen=True)
class Placement:
    """Where one placement_probe found itself. A variable that is not set is empty."""

    rank: int
    size: int
    cpulist: str
    policy: str  # as numa_maps spells it: "default", "prefer:1", "prefer (many):0-1", "bind:1"
    page_nodes: set[int]
    nics: list[str]
    gpu_mask: str
    threads: str
    slurm_node: str


def placements(result: Result) -> list[Placement]:
    """The probes' lines, by rank."""
    found = [
        Placement(
            rank=int(probe["rank"]),
            size=int(probe["size"]),
            cpulist=probe["cpulist"],
            policy=probe["numa_map"].partition(" anon=")[0],
            page_nodes={int(node) for node in re.findall(r" N(\d+)=", probe["numa_map"])},
            nics=probe["LOCUS_NICS"].split(",") if probe["LOCUS_NICS"] else [],
            gpu_mask=probe["CUDA_VISIBLE_DEVICES"],
            threads=probe["OMP_NUM_THREADS"],
            slurm_node=probe["SLURMD_NODENAME"],
        )
        for probe in map(json.loads, output(result).splitlines())
    ]
    return sorted(found, key=lambda placement: placement.rank)


def column(result: Result, field: str) -> list:
    return [getattr(placement, field) for placement in placements(result)]


def planned(result: Result, key: str) -> list:
    """That key of each rank in the output of `locus plan --format json`."""
    return [rank[key] for rank in json.loads(output(result))["ranks"]]


def assert_cpus_follow(plan: Result, job: Result) -> None:
    """What every launcher's own flags can do."""
    ranks = planned(plan, "rank")
    assert column(job, "rank") == ranks
    assert column(job, "size") == [len(ranks)] * len(ranks)
    assert column(job, "cpulist") == planned(plan, "cpulist"), job.stderr


def assert_all_follows(plan: Result, job: Result) -> None:
    assert_cpus_follow(plan, job)
    for row, found in zip(json.loads(plan.stdout)["ranks"], placements(job), strict=True):
        assert found.policy != "default"
        assert found.page_nodes
        assert found.page_nodes <= set(row["memory_nodes"])
        assert found.nics == row["nics"]
        assert found.gpu_mask == (row["env"].get("CUDA_VISIBLE_DEVICES") or "")
        assert found.threads == row["env"].get("OMP_NUM_THREADS", "")
