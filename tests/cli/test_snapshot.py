"""`locus snapshot`, and its replay."""

import gzip
import json
import os
import re
import tarfile

import captures
import pytest
from captures import Link, device, folder, machine, relative, write_folder

NOTES = "locus-snapshot.json"
GPUS = (
    f"pci=0000:f1:00.0 name=H100 uuid=GPU-{captures.GPU_UUID} minor=0 near=0 clique=7 "
    "links=switch,down,0000:f2:00.0;"
    f"pci=0000:f2:00.0 name=H100 uuid=GPU-{captures.BUS_UUID} minor=1 clique=7 links=0000:f1:00.0;"
    "pci=0000:f3:00.0 name=A100 uuid=GPU-5ca1ab1e minor=2 mig=1/0,,2/0;"
    "pci=0000:f4:00.0 query=15"
)


@pytest.fixture
def root(locus):
    return write_folder(locus.folder / "root", machine())


@pytest.fixture
def with_gpus(locus):
    standins = locus.binary.parents[1] / "tests/standins"
    return {"LD_LIBRARY_PATH": str(standins), "LOCUS_STANDIN_NVML": GPUS}


def snapshot(locus, *flags, name="node.tar.gz", **options):
    assert locus.text("snapshot", "-o", name, *flags, **options) == ""
    return locus.folder / name


def unpack(archive):
    with tarfile.open(archive) as tar:
        tar.extractall(archive.with_suffix(""))
    return archive.with_suffix("")


def answers(locus, *flags):
    commands = (["discover"], ["plan", "--gpu-vendor", "nvidia"], ["check"])
    runs = [locus.run(*command, *flags, "--format", "json") for command in commands]
    return [(done.returncode, json.loads(done.stdout)) for done in runs]


def test_a_snapshot_replays_a_capture_packed_or_unpacked(locus, root):
    archive = snapshot(locus, "--from", root, "--keep-names")
    expected = answers(locus, "--from", root)
    assert "ACS" in json.dumps(expected[-1][1]["findings"])
    assert answers(locus, "--from", archive) == expected
    assert answers(locus, "--from", unpack(archive)) == expected


def test_a_snapshot_replays_this_machine_with_its_affinity_and_nvml(locus, with_gpus):
    cpu = max(os.sched_getaffinity(0))
    here = {"env": with_gpus, "preexec_fn": lambda: os.sched_setaffinity(0, {cpu})}
    archive = snapshot(locus, "--keep-names", **here)
    live = locus.json("discover", **here)
    assert live["gpu_links"]
    assert locus.json("discover", "--from", archive) == live
    again = snapshot(locus, "--from", archive, "--keep-names", name="again")
    assert locus.json("discover", "--from", again) == live


def test_a_denied_device_node_stays_denied(locus, root):
    (root / NOTES).write_text('{"format_version": 1, "denied_nodes": ["dev/nvidia0"]}')
    (root / "dev/infiniband/uverbs0").unlink()
    replay = locus.text("discover", "--from", snapshot(locus, "--from", root))
    assert "this process may not open /dev/nvidia0" in replay
    assert "/dev/infiniband/uverbs0 is missing" in replay


def test_the_same_machine_gives_the_same_bytes(locus, root):
    first = snapshot(locus, "--from", root, "--keep-names")
    second = snapshot(locus, "--from", first, "--keep-names", name="second")
    assert second.read_bytes() == first.read_bytes()


def test_a_snapshot_holds_what_discovery_skips_but_no_secret(locus, root):
    archive = snapshot(locus, "--from", root, "--keep-names")
    sibling = "sys/devices/system/cpu/cpu6/topology/thread_siblings_list"
    assert (unpack(archive) / sibling).read_text() == "2,6\n"
    assert not re.search(b"secret|Uid", gzip.decompress(archive.read_bytes()))


def test_no_link_brings_in_a_file_from_outside_the_folder(locus):
    files = machine() | {"proc/sys/kernel/osrelease": Link(locus.file("outside", "leaked"))}
    archive = snapshot(locus, "--from", write_folder(locus.folder / "root", files), "--keep-names")
    assert b"leaked" not in gzip.decompress(archive.read_bytes())


def test_a_newer_snapshot_is_refused(locus, root):
    (root / NOTES).write_text('{"format_version": 2}')
    assert "update locus" in locus.refusal(2, "plan", "--from", root)


def test_a_refusal_leaves_the_old_file(locus):
    old = locus.file("node.tar.gz", "old")
    assert "none of its files" in locus.refusal(
        2, "snapshot", "-o", old, "--from", "example:frontier"
    )
    assert "-o node.tar.gz" in locus.refusal(2, "snapshot")
    assert old.read_text() == "old"


def test_no_identifier_is_left_in_any_byte(locus, root):
    def found_in(archive):
        data = gzip.decompress(archive.read_bytes()).replace(b":", b"").lower()
        return {text for text in identifiers if text in data}

    texts = [captures.GUID, captures.SYSTEM_GUID, *captures.MACS, captures.GPU_UUID]
    texts += [captures.BUS_UUID, *map(str, (*captures.AMD_IDS, captures.HIVE)), "alice", "4711"]
    texts += [form.format(captures.HOST) for form in ("{}\n", "{} mlx", "@{}")]
    identifiers = {text.replace(":", "").encode() for text in texts} | {captures.SERIAL.lower()}
    assert found_in(snapshot(locus, "--from", root, "--keep-names")) == identifiers
    assert found_in(snapshot(locus, "--from", root)) == set()
    assert found_in(snapshot(locus, "--from", root, "--anonymize")) == set()


def test_the_two_flags_exclude_each_other(locus):
    assert "not both" in locus.refusal(2, "snapshot", "-o", "a", "--keep-names", "--anonymize")


def site_names():
    """A node whose site has left its name wherever it could, and an RDMA device named by GUID."""
    virtual, guid = "sys/devices/virtual", captures.GUID.replace(":", "")
    card = "sys/devices/pci0000:00/0000:00:07.0"
    own = f"{card}/net/Kestrel7-up"
    files = captures.processors() | captures.function(card, 0x0200, 0x15B3, 0)
    files |= folder("proc/sys/kernel", hostname="kestrel7.acme.org", osrelease="6.1.0-acme+el9")
    files |= folder("sys/module/acme_audit", refcnt=1) | folder("sys/module/mlx5_ib", refcnt=1)
    files |= folder("proc", cpuinfo="model name\t: Xeon\nSerial\t: acme\nmachine\t: acme")
    files |= device(card, "net", "Kestrel7-up", operstate="up")
    files |= device(card, "infiniband", f"rocex{guid}", node_guid=captures.GUID)
    port = f"{card}/infiniband/rocex{guid}/ports/1"
    files |= folder(port, state="4: ACTIVE", link_layer="Ethernet")
    files |= folder(f"{port}/gids", **{"0": "0000:0000:0000:0000:0000:ffff:c633:6407"})
    for name in ("bond-acme", "acme.40", "wg-alice", "docker0"):
        files |= device(virtual, "net", name, mtu=1500)
    for link in ("master", "upper_bond-acme"):
        files |= relative(f"{own}/{link}", f"{virtual}/net/bond-acme")
    files |= relative(f"{virtual}/net/bond-acme/upper_acme.40", f"{virtual}/net/acme.40")
    routes = "Iface\tDestination\nacme.40\t006433C6\nwg-alice\t0000000A"
    ipv6 = "20010db8000000000000000000000007 04 40 00 80 acme.40"
    return files | folder("proc/net", route=routes, if_inet6=ipv6)


def test_no_name_or_address_of_the_site_is_left(locus):
    archive = snapshot(locus, "--from", write_folder(locus.folder / "root", site_names()))
    data = gzip.decompress(archive.read_bytes()).replace(b":", b"").lower()
    assert not re.search(b"acme|alice|kestrel|c6336407|006433c6|20010db8|0c42a103", data)
    assert all(kept in data for kept in (b"docker0", b"mlx5_ib", b"6.1.0-x+el9", b"xeon"))
    [nic] = locus.json("discover", "--from", archive)["network_devices"]
    [interface] = nic["interfaces"]
    assert ("unusable" in nic, interface["has_ip"]) == (False, True)
    assert (unpack(archive) / "sys/class/net" / interface["master"] / "mtu").exists()


def numbered(document):
    """With each identifier replaced by its position among the different ones."""
    seen = {}
    pattern = r"(?<=MIG-)[-\w]+|[0-9a-f]{8}-[-0-9a-f]{27}|[0-9a-f]{12,}|(\w{2,4}:){3,}\w+|5ca1ab1e"
    text = json.dumps(document | {"system": document["system"] | {"hostname": ""}})
    return re.sub(pattern, lambda found: f"#{seen.setdefault(found[0], len(seen))}", text)


def test_anonymizing_keeps_relations_plans_and_findings(locus, root):
    archive = snapshot(locus, "--from", root)
    (_, node), (_, plan), (_, check) = answers(locus, "--from", root)
    (_, new_node), (_, new_plan), (_, new_check) = answers(locus, "--from", archive)
    assert new_node != node
    assert numbered(new_node) == numbered(node)
    assert [rank | {"host": captures.HOST} for rank in new_plan["ranks"]] == plan["ranks"]
    assert new_check["findings"] == [each | {"host": "anonymous"} for each in check["findings"]]
    card = unpack(archive) / "sys/class/infiniband/mlx5_0"
    address = (card / "../../net/ib0/address").read_text().replace(":", "")
    assert address.endswith("fe80" + "0" * 12 + (card / "node_guid").read_text().replace(":", ""))


def test_nvmls_answers_are_anonymized_too(locus, with_gpus):
    archive = snapshot(locus, env=with_gpus)
    live, replay = locus.json("discover", env=with_gpus), locus.json("discover", "--from", archive)
    data = gzip.decompress(archive.read_bytes()).decode(errors="replace")
    ours = [gpu for gpu in live["gpus"] if gpu["uuid"]]
    assert len(ours) >= 4
    assert [gpu["uuid"] for gpu in ours if gpu["uuid"] in data] == []
    assert ours[0]["link_domain"] not in data
    assert numbered(replay) == numbered(live)
