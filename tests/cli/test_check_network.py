"""`locus check` on a job's GID index and interfaces, from variables and from libraries' files."""

import pytest
from captures import folder
from checkups import A, B, check, check_node, port, without
from machines.files import device, relative

EMPTY = ":".join(["0000"] * 8)
LINK_LOCAL = "fe80:0000:0000:0000:0e42:a1ff:fe17:0001"
IPV4 = "0000:0000:0000:0000:0000:ffff:c000:0201"
IPV6 = "2001:0db8:0000:0000:0000:0000:0000:0001"
VIRTUAL = "sys/devices/virtual"


def roce(slot, *addresses):
    """Each address takes two slots, for RoCE v1 and v2, as the kernel deals them."""
    name = f"mlx5_{slot.node}"
    own = f"{slot.nic}/infiniband/{name}/ports/1"
    files = port(slot.nic, name, layer="Ethernet") | folder(slot.nic, **{"class": "0x020000"})
    files |= device(slot.nic, "net", f"eth{slot.node}", operstate="up")
    files |= folder(f"{own}/gids", **{str(index): EMPTY for index in range(8)})
    for index in range(2 * len(addresses)):
        files[f"{own}/gids/{index}"] = addresses[index // 2]
        files[f"{own}/gid_attrs/types/{index}"] = "RoCE v2" if index % 2 else "IB/RoCE v1"
    return files


def virtual(name, lower=None, **files):
    made = device(VIRTUAL, "net", name, **{"ifindex": 9, "iflink": 9} | files)
    if lower:
        made |= relative(
            f"{VIRTUAL}/net/{name}/lower_eth{lower.node}", f"{lower.nic}/net/eth{lower.node}"
        )
        made |= relative(f"{lower.nic}/net/eth{lower.node}/master", f"{VIRTUAL}/net/{name}")
    return made


def addressed(*names):
    return {"proc/net/route": "Iface\tDestination\n" + "".join(f"{n}\t00000000\n" for n in names)}


LIKE = roce(A, LINK_LOCAL, IPV4) | roce(B, LINK_LOCAL, IPV4) | addressed("eth0", "eth1")
UNLIKE = LIKE | roce(B, LINK_LOCAL, IPV6, IPV4)
DOCKER = LIKE | virtual("docker0") | addressed("eth0", "eth1", "docker0")
BARE = LIKE | addressed("eth0")
BONDED = LIKE | virtual("bond0", B) | addressed("eth0", "bond0")
INDEX, SOCKETS = "NCCL_IB_GID_INDEX", "NCCL_SOCKET_IFNAME"
NO_ADDRESS = "interface-without-address"


@pytest.mark.parametrize(
    ("change", "env", "fault", "evidence"),
    [
        (LIKE, {INDEX: "6"}, "gid-index-empty", "index 3 holds an IPv4 address for RoCE v2"),
        (LIKE, {"UCX_IB_GID_INDEX": "300"}, "gid-index-empty", "on mlx5_0, mlx5_1"),
        (LIKE, {INDEX: "2"}, "gid-index-version", "is an IPv4 address for RoCE v1; index 3"),
        (LIKE, {INDEX: "3", "NCCL_IB_ROCE_VERSION_NUM": "1"}, "gid-index-version", "index 2"),
        (UNLIKE, {INDEX: "3"}, "gid-index-unlike", "but an IPv6 address for RoCE v2 on mlx5_1"),
        (DOCKER, {SOCKETS: "docker"}, "interface-virtual", "names docker0, with no NIC beneath"),
        (DOCKER, {"GLOO_SOCKET_IFNAME": "lo"}, "interface-virtual", "eth0 can serve"),
        (DOCKER, {SOCKETS: "^eth"}, "interface-virtual", "leaves docker0, lo"),
        (BARE, {SOCKETS: "=eth1"}, NO_ADDRESS, "names eth1, without an IP address"),
        (BARE, {"UCX_NET_DEVICES": "eth0,eth1"}, NO_ADDRESS, "names eth1,"),
        (BARE, {"GLOO_SOCKET_IFNAME": "eth0,eth1"}, NO_ADDRESS, "names eth1,"),
        (LIKE, {"GLOO_SOCKET_IFNAME": "eth0,eth9"}, "transport-nic-absent", "'eth9' is not on"),
        (BONDED, {"FI_TCP_IFACE": "eth1"}, NO_ADDRESS, "names eth1,"),
    ],
)
def test_a_setting_is_at_fault_on_the_node_and_in_its_snapshot(locus, change, env, fault, evidence):
    report = check_node(locus, change, env=env)
    locus.text("snapshot", "--from", "node.tar", "-o", "copy.tar.gz")
    for each in (report, check(locus, "--from", "copy.tar.gz", env=env)):
        assert each.findings.keys() == {fault}
        assert evidence in each.findings[fault]


@pytest.mark.parametrize(
    ("change", "env"),
    [
        (UNLIKE, {}),
        (LIKE, {INDEX: "3", "UCX_IB_GID_INDEX": "auto", "NVSHMEM_IB_GID_INDEX": "-1"}),
        (LIKE, {INDEX: "2", "NCCL_IB_ROCE_VERSION_NUM": "1"}),
        (UNLIKE, {INDEX: "5", "NCCL_IB_HCA": "mlx5_1", "CUDA_VISIBLE_DEVICES": "1"}),
        ({}, {INDEX: "3"}),
        (DOCKER, {SOCKETS: "^docker,lo"}),
        (BARE, {SOCKETS: "eth", "UCX_NET_DEVICES": "mlx5_0:1,mlx5_1:1"}),
        (BONDED, {SOCKETS: "bond0"}),
        (LIKE | virtual("net1", iflink=40), {SOCKETS: "net1"}),
        (without("0000:14:00.0", "0000:24:00.0", "infiniband"), {SOCKETS: "lo"}),
    ],
)
def test_a_setting_is_sound(locus, change, env):
    assert check_node(locus, change, env=env).findings == {}


@pytest.mark.parametrize(
    ("path", "line", "variable"),
    [
        (".nccl.conf", "NCCL_SOCKET_IFNAME=eth1", SOCKETS),
        ("ucx.conf", "UCX_NET_DEVICES = eth0,eth1 ; both", "UCX_NET_DEVICES"),
        (".openmpi/mca-params.conf", "btl_tcp_if_include = eth1", "OMPI_MCA_btl_tcp_if_include"),
    ],
)
def test_a_librarys_file_counts_until_a_variable_replaces_it(locus, path, line, variable):
    file = locus.folder / "home" / path
    file.parent.mkdir(parents=True)
    file.write_text(f"\ufeff# ours\r\n\r\n{line}\r\n")
    env = {"HOME": str(locus.folder / "home")}
    assert f"in {file} names eth1" in check_node(locus, BARE, env=env).findings[NO_ADDRESS]
    assert NO_ADDRESS not in check_node(locus, BARE, env=env | {variable: "eth0"}).findings


@pytest.mark.parametrize(
    ("variable", "value", "rule"),
    [
        (INDEX, "three", "gid-index-empty"),
        ("OMPI_MCA_btl_tcp_if_include", "10.99.0.0/16", NO_ADDRESS),
        ("OMPI_MCA_oob_tcp_if_include", "eth9,10.99.0.0/16", NO_ADDRESS),
        ("OMP_NUM_THREADS", "four", "too-many-threads"),
    ],
)
def test_a_value_that_cannot_be_judged_is_not_checked(locus, variable, value, rule):
    report = check_node(locus, LIKE, env={variable: value})
    assert report.findings == {}
    assert f"{variable}='{value}'" in report.not_checked[rule]


def test_a_description_has_no_gid_table(locus):
    check_node(locus, LIKE)
    locus.text("discover", "--from", "node.tar", "-o", "node.json")
    report = check(locus, "--from", "node.json", env={INDEX: "6"})
    assert (report.findings, "gid-index-empty" in report.not_checked) == ({}, True)
