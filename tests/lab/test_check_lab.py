"""`locus check` under a real kernel with five NUMA nodes."""

import json

import pytest
from guest import output

# dd fills its buffer, and then waits for the pipe to be read.
HOLD = """
hold() {
    mkfifo "pipe$1"
    numactl "${@:2}" dd if=/dev/zero bs=24M count=1 >"pipe$1" &
    exec {reader}<"pipe$1"
    head -c1 <&$reader >/dev/null
}
"""
# The lab keeps Open MPI on the loopback, which is a finding on a node with NICs.
CHECK = "env -u OMPI_MCA_btl_tcp_if_include locus check --format json"
IN_GUEST = {
    "node": CHECK,
    "near": f"""{HOLD}
        hold 1 -C 0 -m 0; first=$!
        hold 2 -C 8 -m 2
        {CHECK} --pid $first $!""",
    "far": f"""{HOLD}
        hold 3 -C 0 -m 0; first=$!
        hold 4 -C 1 -m 3
        {CHECK} --pid $first $!""",
    "far NIC": f"UCX_NET_DEVICES=eth3 taskset 1 {CHECK}",
    "loopback": "locus check --format json",
}


@pytest.mark.parametrize("job", ["node", "near"])
def test_a_healthy_guest_has_no_findings(in_guest, job):
    assert json.loads(output(in_guest[job]))["findings"] == []


def test_siblings_and_far_pages_are_found(in_guest):
    cores, pages = json.loads(in_guest["far"].stdout)["findings"]
    assert in_guest["far"].status == 1
    assert cores["evidence"].endswith("CPUs 0-1, as SMT siblings")
    assert pages["evidence"].endswith("runs on NUMA node 0, but 24 MiB of its 24 MiB are on node 3")


def test_a_nic_on_the_other_package_is_far(in_guest):
    (finding,) = json.loads(in_guest["far NIC"].stdout)["findings"]
    assert finding["id"] == "transport-nic-far"


def test_open_mpi_on_the_loopback_is_found(in_guest):
    (finding,) = json.loads(in_guest["loopback"].stdout)["findings"]
    assert finding["id"] == "interface-virtual"
    assert "names lo, with no NIC beneath" in finding["evidence"]
