"""Real Flux in the NUMA guest, wherever `flux` is on the path. Both brokers have all its cores."""

import base64
import json
import shlex
import shutil

import pytest
from guest import BUILD, Result, column, output

pytestmark = pytest.mark.skipif(not shutil.which("flux"), reason="flux is not on the path")

EXEC = "locus exec -- placement_probe"
ON, OPT_IN = "flux run -o userrc=on.lua", "flux run -o userrc=opt-in.lua"
WHOLE = "-N1 -n4 --exclusive"
NODES = ["0-3", "4-7", "8-11", "12-15"]
# name: (the job, its ranks' CPUs). Flux hands out the lowest free cores.
ON_FREE_NODES = {
    "plugin": (f"{ON} {WHOLE} placement_probe", NODES),
    "plugin off": (f"{ON} {WHOLE} -o locus=off placement_probe", ["0-15"] * 4),
    "plugin not asked": (f"{OPT_IN} {WHOLE} placement_probe", ["0-15"] * 4),
    "plugin asked": (f"{OPT_IN} {WHOLE} -o locus placement_probe", NODES),
    "plugin flags": (
        f"{ON} {WHOLE} -o locus='--threads-per-core 1' placement_probe",
        ["0,2", "4,6", "8,10", "12,14"],
    ),
    "plugin fault": (f"{ON} {WHOLE} -o locus=--nothing placement_probe", ["0-15"] * 4),
    "site's fault": (f"flux run -o userrc=slip.lua {WHOLE} placement_probe", ["0-15"] * 4),
    "plugin, uneven": (f"{ON} -N2 -n3 --exclusive placement_probe", ["0-7", "8-15", "0-15"]),
    "exec, uneven": (f"flux run -N2 -n3 --exclusive {EXEC}", ["0-7", "8-15", "0-15"]),
    "exec inside the plugin": (
        f"{ON} -N1 -n2 --exclusive -o locus='--cores-per-rank 1' sh -c '{EXEC}'",
        ["0-7", "8-15"],
    ),
}
# Core 0 of each node is taken.
BESIDE_ANOTHER = {
    "cores per task": (f"flux run -N1 -n2 -c3 {EXEC}", ["2-7", "8-13"]),
    "unbound shell": (f"flux run -N1 -n2 -c1 -o cpu-affinity=off {EXEC}", ["2-3", "4-5"]),
    "map": (f"flux run -N1 -n2 -o 'cpu-affinity=map:5;2-3' {EXEC}", ["5", "2-3"]),
    "plugin, cores per task": (f"{ON} -N1 -n2 -c3 placement_probe", ["2-7", "8-13"]),
    "plugin, unbound shell": (
        f"{ON} -N1 -n2 -o cpu-affinity=off -o locus placement_probe",
        ["2-3", "4-5"],
    ),
    "plugin, map": (f"{ON} -N1 -n2 -o 'cpu-affinity=map:5;2-3' placement_probe", ["5", "2-3"]),
}
OTHERS = {
    "rv1": "{ locus rv1 encode; flux R encode --local; } | flux R verify 2>&1 && echo verified",
    "tasks": "locus tasks tasks.jsonl --launcher flux --format json",
}
JOBS = ON_FREE_NODES | BESIDE_ANOTHER


def recorded(commands):
    return [f"echo $({{ {command}; }} | base64 -w0)" for command in commands]


def load(file, settings):
    line = f'plugin.load {{ file = "{BUILD}/lib/flux_locus.so", conf = {{ {settings} }} }}'
    return f"echo {shlex.quote(line)} >{file}"


TASK = {"command": "placement_probe >>ranks", "ranks": 2, "cores_per_rank": 2, "mpi": True}
SCRIPT = [
    load("on.lua", ""),
    load("opt-in.lua", "opt_in = true"),
    load("slip.lua", "optin = true"),
    f"echo {shlex.quote(json.dumps(TASK))} >tasks.jsonl",
    *recorded([*OTHERS.values(), "cat ranks", *(job for job, _ in ON_FREE_NODES.values())]),
    "flux submit -N2 -n2 --wait-event=start sleep 600 >/dev/null",
    *recorded(job for job, _ in BESIDE_ANOTHER.values()),
    "flux cancel --all --quiet",
]
START = ["flux", "start", "--test-size=2", "bash", "-ec", "\n".join(SCRIPT)]
IN_GUEST = {"jobs": shlex.join(START)} if shutil.which("flux") else {}


@pytest.fixture
def results(in_guest):
    lines = output(in_guest["jobs"]).splitlines()
    return {
        name: Result(0, 0, base64.b64decode(line).decode(), "")
        for name, line in zip([*OTHERS, "tasks' ranks", *JOBS], lines, strict=True)
    }


@pytest.mark.parametrize("job", JOBS)
def test_ranks_stay_on_the_jobs_own_cores(results, job):
    assert column(results[job], "cpulist") == JOBS[job][1]


def test_the_plugin_binds_memory_and_tells_of_its_faults(in_guest, results):
    assert column(results["plugin"], "page_nodes") == [{0}, {1}, {2}, {3}]
    assert column(results["plugin"], "threads") == ["2"] * 4
    assert in_guest["jobs"].stderr.count("[not-placed]") == 8
    assert in_guest["jobs"].stderr.count("may hold only opt_in") == 4


def test_flux_verifies_our_resource_set(results):
    assert results["rv1"].stdout == "verified\n"


def test_flux_starts_a_tasks_ranks(results):
    assert json.loads(results["tasks"].stdout)["status"] == "done"
    assert column(results["tasks' ranks"], "cpulist") == ["0-3", "4-7"]
