"""Files whose syntax is right, with values that no machine has."""

import json

import pytest


def example(locus, name="gh200-quad"):
    return locus.json("discover", "--from", f"example:{name}")


@pytest.mark.parametrize(
    ("devices", "key"),
    [("gpus", "uuid"), ("network_devices", "name"), ("network_devices", "cxi_device")],
)
def test_a_nul_in_a_name_is_refused_since_it_would_cut_a_variable_short(locus, devices, key):
    node = example(locus)
    node[devices][0][key] += "\0x"
    assert "holds a NUL" in locus.refusal(2, "plan", "--from", "-", stdin=json.dumps(node))
