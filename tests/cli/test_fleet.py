"""`locus check --fleet`."""

import gzip
import json
import random

import pytest
from captures import tar_of
from checkups import OPEN, A, B, Slot, adapter, changed, check, healthy, iommu, without
from machines.files import folder, link, port, relative

BIOS = "sys/class/firmware-attributes/dell-wmi-sysman/attributes"
PKEYS = f"{A.nic}/infiniband/mlx5_0/ports/1/pkeys"
CPU = "sys/devices/system/cpu"
LINE = "BOOT_IMAGE=/vmlinuz root=nfs:secret-server:/ ip=10.1.2.3 iommu=pt"


def attribute(name, value, kind="enumeration"):
    return folder(f"{BIOS}/{name}", current_value=value, **({"type": kind} if kind else {}))


def firmware(version):
    return folder(f"{A.nic}/infiniband/mlx5_0", fw_ver=version)


def vbios(version):
    information = f"Model: A100\nDevice Minor: 0\nVideo BIOS: \t {version}"
    return folder("proc/driver/nvidia/gpus/0000:13:00.0", information=information)


def kernel(release):
    return folder("proc/sys/kernel", osrelease=release)


def bios(version):
    return folder("sys/class/dmi/id", bios_version=version)


def cpuinfo(model="Xeon", microcode="0x2b"):
    return folder("proc", cpuinfo=f"model name\t: {model}\nmicrocode\t: {microcode}")


def memory(kib, node=0):
    return folder(f"sys/devices/system/node/node{node}", meminfo=f"Node {node} MemTotal: {kib} kB")


SETTINGS = (
    firmware("28.39.1002")
    | vbios("96.00.74.00.01")
    | bios("2.1.4")
    | folder(PKEYS, **{"0": "0xffff"})
    | cpuinfo()
    | folder("proc", cmdline=LINE)
    | folder(f"{CPU}/intel_pstate", no_turbo=0)
    | attribute("SubNumaCluster", "Disabled")
    | relative(f"{A.nic}/driver", "sys/bus/pci/drivers/mlx5_core")
    | folder("sys/module/mlx5_core", version="24.10-1.1.4")
)
NO_GPU = without("0000:23:00.0")
NO_GPUS = without("0000:13:00.0", "0000:23:00.0")
LOGIN = without("sys/devices/pci", "sys/class/infiniband", "proc/driver") | memory(64 << 20)
OTHER_GPUS = folder(A.gpu, device="0x2335") | folder(B.gpu, device="0x2335")

DIFFERENCES = {
    "GPU 1 (0000:23:00.0) is missing, but present": NO_GPU,
    "mlx5_2 (0000:10:02.0) is present, but missing": adapter(f"{A.host}/0000:10:02.0", "mlx5_2", 0),
    "GPU 0 (0000:13:00.0): PCIe width is 8, but 16": link(A.gpu, width=8),
    "PCIe width above its switch is 4, but 16": link(A.root, width=4),
    "top PCIe speed in GT/s is 8, but 16": link(A.root, 8, end="max"),
    "rate in Gb/s is 100, but 200": port(A.nic, "mlx5_0", rate="100 Gb/sec (4X EDR)"),
    "number of ports up is 0, but 1": port(A.nic, "mlx5_0", up=False, rate="10 Gb/sec"),
    "NUMA node is 0, but 1": folder(B.gpu, numa_node=0),
    "NUMA node 0: memory is 7": memory(7 << 20),
    "number of CPUs is 4, but 8": folder(CPU, online="0-3"),
    "IOMMU mode is DMA, but off": iommu(A.gpu, "DMA"),
    "NVIDIA kernel module is open, but proprietary": folder("proc/driver/nvidia", version=OPEN),
    "NVIDIA driver version is 535.1, but 550.54.15": folder(
        "proc/driver/nvidia", version="NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.1  Tue"
    ),
    "VBIOS version is 96.00.30.00.01, but 96.00.74.00.01": vbios("96.00.30.00.01"),
    "firmware version is 28.36.1010, but 28.39.1002": firmware("28.36.1010"),
    "driver version is 5.8, but 24.10-1.1.4": folder("sys/module/mlx5_core", version="5.8"),
    "kernel release is 6.5.0, but 6.1.0-18-amd64": kernel("6.5.0"),
    "kernel argument iommu is unset, but pt": folder("proc", cmdline='a="b iommu=pt" -- iommu=pt'),
    "partition key of port 1 is 0x0002, but 0x7fff": folder(PKEYS, **{"0": "0x8002"}),
    "BIOS version is 1.9, but 2.1.4": bios("1.9"),
    "microcode is 0x1, but 0x2b": cpuinfo(microcode="0x1"),
    "turbo is off, but on": folder(f"{CPU}/intel_pstate", no_turbo=1),
    "BIOS setting SubNumaCluster is Enabled, but Disabled": attribute("SubNumaCluster", "Enabled"),
}


def save(locus, name, files):
    (locus.folder / "nodes").mkdir(exist_ok=True)
    (locus.folder / "nodes" / name).write_bytes(tar_of(files))


def write_fleet(locus, changes, settings=SETTINGS):
    """nodes/ gets n0, n1 and so on, each with its change."""
    for n, change in enumerate(changes):
        host = folder("proc/sys/kernel", hostname=f"n{n}")
        save(locus, f"n{n}.tar", changed(settings | host | change))


def survey(locus, *flags, sources=("nodes",)):
    done = locus.run("check", "--fleet", *sources, "--format", "json", *flags)
    assert done.stdout, done.stderr
    document = json.loads(done.stdout)
    assert done.returncode == (1 if document["findings"] else 0)
    return document


def odd(document, rule="unlike-peers"):
    """The evidence, by host."""
    found = {}
    for finding in document["findings"]:
        if finding["id"] == rule:
            found.setdefault(finding["host"], []).append(finding["evidence"])
    return found


def groups(document):
    return [(group["kind"], group["hosts"]) for group in document["groups"]]


def reasons(document):
    return "\n".join(gap["reason"] for gap in document["not_checked"])


def take_snapshots(locus, *flags):
    for source in (locus.folder / "nodes").glob("*.tar"):
        locus.text("snapshot", "--from", source, "-o", f"{source}.gz", *flags)
        source.unlink()


@pytest.mark.parametrize("anonymized", [False, True])
def test_each_node_differs_in_its_own_way_and_none_is_right_in_all(locus, anonymized):
    write_fleet(locus, DIFFERENCES.values())
    if anonymized:
        take_snapshots(locus)
    found = odd(survey(locus))
    for n, expected in enumerate(DIFFERENCES):
        assert any(expected in evidence for evidence in found[f"n{n}"]), found[f"n{n}"]
        # A GPU on the other package also has another path to its NIC.
        assert len(found[f"n{n}"]) == 1 or "NUMA node is" in expected


def test_a_node_may_differ_in_two_ways_and_like_faults_form_a_group(locus):
    write_fleet(locus, [{}, NO_GPU | bios("1"), {}, kernel("5"), kernel("5"), {}])
    document = survey(locus)
    assert groups(document) == [(0, ["n0", "n2", "n5"]), (0, ["n3", "n4"]), (0, ["n1"])]
    assert odd(document)["n1"] == [
        "BIOS version is 1, but 2.1.4 on 5 of 6 nodes of its kind",
        "GPU 1 (0000:23:00.0) is missing, but present on 5 of 6 nodes of its kind",
    ]
    assert [f["devices"] for f in document["findings"] if f["host"] == "n1"] == [[], ["gpu1"]]


def test_a_nic_under_another_switch_is_other_wiring(locus):
    moved = without("0000:14:00.0", "infiniband/mlx5_0")
    write_fleet(locus, [{}, {}, moved | adapter(f"{A.host}/0000:10:02.0", "mlx5_0", 0)], {})
    found = odd(survey(locus))
    assert found.keys() == {"n2"}
    assert "GPU 0 (0000:13:00.0): path to the nearest NIC is" in found["n2"][0]


def test_healthy_twins_do_not_differ(locus):
    job = folder("proc/self", status="Cpus_allowed_list:\t0\nMems_allowed_list:\t0")
    changes = [
        job,
        link(A.gpu, 2.5),
        memory((8 << 20) - 60_000),
        vbios("??.??.??.??.??"),
        folder("proc", cmdline="iommu=pt root=UUID=1234"),
        attribute("AssetTag", "17", "integer") | attribute("Motto", "a", "string"),
        attribute("AssetTag", "18", "integer") | attribute("Motto", "b", "string"),
    ]
    write_fleet(locus, changes)
    save(
        locus,
        "moved.tar",
        healthy(Slot(0, 5), Slot(1, 4)) | folder("proc/sys/kernel", hostname="m"),
    )
    done = locus.run("check", "--fleet", "nodes", env={"NCCL_IB_HCA": "absent"})
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "alike:  m,n[0-6]\n" in done.stdout


def test_a_fact_that_most_sources_lack_is_settled_among_the_others(locus):
    write_fleet(locus, [{}] * 4 + [bios("1"), bios("2"), bios("2")], {})
    assert odd(survey(locus)) == {"n4": ["BIOS version is 1, but 2 on 2 of 3 nodes of its kind"]}


def test_a_description_file_is_not_unlike_snapshots(locus):
    write_fleet(locus, [{}] * 3)
    locus.text("discover", "--from", "nodes/n2.tar", "-o", "nodes/n2.json")
    (locus.folder / "nodes/n2.tar").unlink()
    assert groups(survey(locus)) == [(0, ["n0", "n1", "n2"])]


@pytest.mark.parametrize("half", [1, 2])
def test_a_tie_blames_neither_side_alone(locus, half):
    write_fleet(locus, [{}] * half + [NO_GPU] * half)
    found = odd(survey(locus))
    assert len(found) == 2 * half
    assert all(evidence.endswith("there is no majority") for (evidence,) in found.values())


@pytest.mark.parametrize(
    "others", [[LOGIN], [NO_GPUS] * 2, [OTHER_GPUS] * 2, [cpuinfo("EPYC")] * 2]
)
def test_another_kind_of_node_is_a_group_and_no_finding(locus, others):
    write_fleet(locus, [{}] * 4 + others)
    document = survey(locus)
    assert (document["findings"], [kind for kind, _ in groups(document)]) == ([], [0, 1])
    assert ("n4 is the only node of its kind" in reasons(document)) == (len(others) == 1)


@pytest.mark.parametrize("change", [NO_GPUS, OTHER_GPUS, without(B.host, "0000:2", "mlx5_1")])
def test_one_node_that_lost_or_swapped_parts_is_odd(locus, change):
    write_fleet(locus, [{}] * 3 + [change])
    found = odd(survey(locus))
    assert (found.keys(), len(found["n3"])) == ({"n3"}, 1)


def test_a_source_that_tells_little_joins_no_unlike_kinds(locus):
    no_pci = without("sys/devices/pci", "sys/bus/pci", "sys/class/infiniband", "proc/driver")
    write_fleet(locus, [{}] * 3 + [cpuinfo("EPYC")] * 2 + [cpuinfo("Xeon")] * 2 + [no_pci], {})
    document = survey(locus)
    assert odd(document) == {}
    assert [len(hosts) for _, hosts in groups(document)] == [5, 2, 1]


def test_each_kind_has_its_own_odd_nodes(locus):
    newer = OTHER_GPUS | kernel("6.8")
    write_fleet(locus, [{}, {}, {}, bios("1"), newer, newer, OTHER_GPUS])
    assert odd(survey(locus)).keys() == {"n3", "n6"}


def test_planted_faults_are_found_in_any_order(locus):
    chance = random.Random(7)
    faults = [chance.sample(list(DIFFERENCES), chance.choice([0, 0, 1, 2])) for _ in range(30)]
    write_fleet(
        locus, [{k: v for name in own for k, v in DIFFERENCES[name].items()} for own in faults]
    )
    names = [f"nodes/n{n}.tar" for n in range(30)]
    first = survey(locus, sources=names)
    assert odd(first).keys() == {f"n{n}" for n, own in enumerate(faults) if own}
    assert survey(locus, sources=chance.sample(names, 30)) == first


def test_a_nodes_own_findings_are_folded_over_hosts(locus):
    write_fleet(locus, [port(A.nic, "mlx5_0", up=False)] * 3)
    assert odd(survey(locus), "port-down").keys() == {"n0", "n1", "n2"}
    assert "  - n[0-2]: mlx5_0" in locus.run("check", "--fleet", "nodes").stdout


def test_ignore_fail_on_and_prometheus(locus):
    write_fleet(locus, [{}, {}, NO_GPU])
    assert survey(locus, "--ignore", "unlike-peers")["findings"] == []
    metrics = locus.text(
        "check", "--fleet", "nodes", "--fail-on", "error", "--format", "prometheus"
    )
    assert '{id="unlike-peers",severity="warning",host="n2",device="gpu1"} 1\n' in metrics
    assert 'locus_check_findings{id="source-unreadable",severity="error"} 0\n' in metrics


def test_damaged_snapshots_are_reported_and_skipped(locus):
    write_fleet(locus, [{}] * 2)
    packed = gzip.compress(tar_of(healthy()))
    (locus.folder / "nodes/cut.tar.gz").write_bytes(packed[: len(packed) // 2])
    (locus.folder / "nodes/hollow").mkdir()
    for name in ("empty.tar.gz", "slurm-1.out", ".partial"):
        locus.file(f"nodes/{name}", "")
    document = survey(locus)
    assert odd(document, "source-unreadable").keys() == {"cut", "empty", "hollow"}
    assert groups(document) == [(0, ["n0", "n1"])]
    assert "passed over as no snapshot: nodes/slurm-1.out" in reasons(document)
    assert "nodes/cut.tar.gz" in locus.run("check", "--fleet", "nodes", "-o", "out").stderr


def test_a_repeated_host_is_told_and_a_repeated_file_counts_once(locus):
    write_fleet(locus, [{}] * 2)
    save(locus, "again.tar", healthy())
    document = survey(locus, sources=["nodes", "nodes/n0.tar"])
    assert groups(document) == [(0, ["again", "n0", "n1"])]
    assert "nodes/again.tar, nodes/n1.tar are all of the host n1" in reasons(document)


def test_an_anonymized_kernel_release_is_no_difference(locus):
    write_fleet(locus, [kernel("6.1.0-acme")] * 3)
    for place in ("a", "b"):
        (locus.folder / place).mkdir()
        locus.text("snapshot", "--from", "nodes/n0.tar", "-o", f"{place}/node.tar.gz")
    document = survey(locus, sources=["nodes", "a", "b"])
    assert groups(document) == [(0, ["a/node.tar.gz", "b/node.tar.gz", "n0", "n1", "n2"])]
    assert check(locus, "--from", "nodes/n1.tar", "--expect", "a/node.tar.gz").findings == {}


@pytest.mark.parametrize("flags", [[], ["--keep-names"]])
def test_a_snapshot_holds_settings_but_no_secrets(locus, flags):
    secrets = (
        attribute("Motto", "secret-motto", "string")
        | attribute("SetBootOrder", "secret-disk")
        | folder("sys/class/dmi/id", product_serial="secret-serial")
    )
    write_fleet(locus, [secrets | attribute("Untyped", "typed-by-alice", None)])
    take_snapshots(locus, *flags)
    content = gzip.decompress((locus.folder / "nodes/n0.tar.gz").read_bytes())
    assert b"iommu=pt" in content
    assert b"secret" not in content
    assert b"10.1.2.3" not in content
    assert (b"alice" in content) == bool(flags)


def test_expect_compares_versions_and_names_devices(locus):
    write_fleet(locus, [{}, firmware("1")])
    done = locus.run(
        "check", "--from", "nodes/n1.tar", "--expect", "nodes/n0.tar", "--format", "json"
    )
    assert [(f["evidence"], f["devices"]) for f in json.loads(done.stdout)["findings"]] == [
        ("mlx5_0 (0000:14:00.0): firmware version is 1, expected 28.39.1002", ["mlx5_0"])
    ]


def test_a_snapshot_into_a_folder_is_named_after_its_node(locus):
    for name in ("a1", "a2"):
        locus.text("snapshot", "-o", "new/", env={"SLURMD_NODENAME": name})
    assert groups(survey(locus, sources=["new"])) == [(0, ["a1", "a2"])]
    assert "no host name" in locus.refusal(
        2, "snapshot", "-o", "new", env={"SLURMD_NODENAME": "../x"}
    )


def test_a_report_may_lie_among_the_snapshots_but_replaces_none(locus):
    write_fleet(locus, [{}] * 2)
    for _ in range(2):
        locus.text("check", "--fleet", "nodes", "-o", "nodes/report.json")
    assert "would replace" in locus.refusal(2, "check", "--fleet", "nodes", "-o", "nodes/n0.tar")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fleet", "gone"], "no file or folder 'gone'"),
        (["--fleet", "."], "no source can be read"),
        (["--fleet", ".", "--from", "x"], "--from has no effect"),
        (["--format", "html"], "only --fleet"),
    ],
)
def test_bad_usage_is_refused(locus, flags, message):
    assert message in locus.refusal(2, "check", *flags)


def governors(**by_cpu):
    files = {}
    for cpu in range(8):
        name = by_cpu.get(f"cpu{cpu}", "performance")
        files |= folder(f"{CPU}/cpu{cpu}/cpufreq", scaling_governor=name)
    return files


def test_a_governor_may_differ_on_one_cpu(locus):
    write_fleet(locus, [governors(), governors(), governors(cpu5="schedutil")])
    found = odd(survey(locus))
    assert found.keys() == {"n2"}
    assert "(CPUs 0-4,6-7) and schedutil (CPU 5), but performance on 2" in found["n2"][0]


def on_subnet(prefix, guid="0001"):
    files = {}
    for slot in (A, B):
        gids = f"{slot.nic}/infiniband/mlx5_{slot.node}/ports/1/gids"
        files |= folder(gids, **{"0": f"{prefix}:0000:0000:0000:0c42:a103:001{slot.node}:{guid}"})
    return files


@pytest.mark.parametrize(("usual", "anonymized"), [("fe80", {"n2"}), ("fec0", set())])
def test_a_node_on_another_subnet_is_odd_as_far_as_anonymizing_tells(locus, usual, anonymized):
    write_fleet(locus, [on_subnet(usual), on_subnet(usual, "0002"), on_subnet("fec1")])
    found = odd(survey(locus))
    assert {host: len(lines) for host, lines in found.items()} == {"n2": 1}
    assert f"subnet prefix is fec1:0000:0000:0000, but {usual}:" in found["n2"][0]
    take_snapshots(locus, "--anonymize")
    document = survey(locus)
    assert odd(document).keys() == anonymized
    assert "anonymizing has replaced the subnet prefixes" in reasons(document)
