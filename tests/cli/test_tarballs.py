"""`--from` with a tarball."""

import bz2
import gzip
import lzma
import os
import subprocess
import tarfile

import pytest
from captures import HOST, Link, machine, tar_of, write_folder
from tools import installed

MIB = 1 << 20
HOSTNAME = "proc/sys/kernel/hostname"


def zstd(data):
    return subprocess.run(
        [installed("zstd"), "-c"], input=data, capture_output=True, check=True
    ).stdout


PACKERS = {"tar": bytes, "gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}


def saved(locus, data):
    """Under a name that does not tell the format."""
    (locus.folder / "capture").write_bytes(data)
    return "capture"


def described(locus, source, **options):
    return locus.json("discover", "--from", source, **options)


def refusal(locus, data):
    message = locus.refusal(2, "discover", "--from", saved(locus, data))
    assert message.startswith("locus: capture: ")
    return message


def header(name, **fields):
    entry = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(entry, field, value)
    return entry.tobuf()


@pytest.fixture
def unpacked(locus):
    return described(locus, write_folder(locus.folder / "root", machine()))


@pytest.mark.parametrize("kind", PACKERS)
def test_a_tarball_gives_what_its_folder_gives_and_needs_no_program(locus, unpacked, kind):
    capture = saved(locus, PACKERS[kind](tar_of(machine())))
    assert (len(unpacked["gpus"]), len(unpacked["network_devices"])) == (3, 2)
    assert described(locus, capture, env={"PATH": "/nonexistent"}) == unpacked


@pytest.mark.parametrize("prefix", ["./", "/", "node/", "./site/rack 7/", "sys/", "x" * 200 + "/"])
def test_the_capture_may_lie_under_any_folder(locus, unpacked, prefix):
    assert described(locus, saved(locus, tar_of(machine(), prefix))) == unpacked


def test_gnu_tar_may_pipe_hard_links_and_holes(locus, unpacked):
    root = locus.folder / "root"
    os.link(root / HOSTNAME, root / "a-first-name")
    os.truncate(root / "dev/kfd", 2 * MIB)
    with subprocess.Popen(["tar", "-czS", "--sort=name", "."], cwd=root, stdout=-1) as tar:
        piped = subprocess.run(
            [locus.binary, "discover", "--from", "-"], stdin=tar.stdout, env={}, capture_output=True
        )
    assert piped.stdout.decode() == locus.text("discover", "--from", root)


def test_no_link_reaches_outside(locus):
    outside = locus.file("outside", "leaked\n")
    for target in (outside, "../" * 20 + str(outside), "../../../../outside", "hostname"):
        files = machine() | {HOSTNAME: Link(target)}
        data = tar_of(
            {f"node/{path}": text for path, text in files.items()} | {"outside": "leaked"}
        )
        assert not described(locus, saved(locus, data))["system"]["hostname"]


def test_an_absolute_link_starts_at_the_capture(locus):
    files = machine() | {HOSTNAME: Link("/etc/hostname"), "etc/hostname": HOST}
    assert described(locus, saved(locus, tar_of(files, "node/")))["system"]["hostname"] == HOST


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tar_of({"../escaped": "x"}), "has '..'"),
        (tar_of({"sys": Link("/tmp"), "sys/escaped": "x"}), "in no folder"),
        (tar_of({"a/" * 300 + "b": "x"}), "too deep"),
        (header("x", type=tarfile.LNKTYPE, linkname="/etc/passwd") + bytes(1024), "hard link"),
        (tar_of({"notes.txt": "x"}), "no machine's sys/"),
        (tar_of({"a/sys/bus/x": "", "b/sys/bus/x": ""}), "several machines, such as 'a' and 'b'"),
        (gzip.compress(b'{"system": {}}'), "holds no tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_that_is_no_capture_is_refused(locus, data, cause):
    assert cause in refusal(locus, data)
    assert list(locus.folder.iterdir()) == [locus.folder / "capture"]


@pytest.mark.parametrize("kind", PACKERS)
def test_a_cut_or_damaged_archive_is_refused(locus, kind):
    data = PACKERS[kind](tar_of(machine()))
    at = 1124 if kind == "tar" else 100  # without its first header, it is no archive at all
    for broken in (data[:1024], data[:700], data[:at] + b"\xff" * 20 + data[at + 20 :]):
        assert "cut short or damaged" in refusal(locus, broken)


def test_damage_that_only_the_checksum_shows_is_refused(locus):
    stored = gzip.compress(tar_of(machine()), compresslevel=0)
    assert "checksum" in refusal(locus, stored.replace(b"0-7\n", b"0-5\n"))


@pytest.mark.parametrize("padding", [0, 3, 512])
def test_gzip_may_have_several_streams_and_padding(locus, unpacked, padding):
    tar = tar_of(machine())
    data = gzip.compress(tar[:5000]) + gzip.compress(tar[5000:]) + bytes(padding)
    assert described(locus, saved(locus, data)) == unpacked


def test_a_bomb_is_refused(locus):
    data = zstd(header("zeros", size=1024 * MIB)) + zstd(bytes(MIB)) * 1024
    assert "limit of 128 MiB" in refusal(locus, data)


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_only_one_compression_is_undone(locus, kind):
    assert "compressed twice" in refusal(locus, PACKERS[kind](PACKERS[kind](tar_of(machine()))))


def test_holes_count_towards_the_limit(locus):
    os.truncate(locus.file("holes", ""), 1024 * MIB)
    data = subprocess.check_output(["tar", "-cS", "holes"], cwd=locus.folder)
    assert "limit of 128 MiB" in refusal(locus, data)


def test_folders_that_only_paths_imply_count_as_entries(locus):
    files = {f"{top}/" + "a/" * 200 + "b": "" for top in range(700)}
    assert "limit of 131072 entries" in refusal(locus, tar_of(files))
