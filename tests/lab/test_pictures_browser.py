"""The HTML of `locus show` in a real browser."""

import json

import pytest
from browser import chromium

DGX = ("--from", "example:dgx-h100")
MARKUP = "</title></svg><script>window.broken=1</script><img src=x>"

# The first line of the tooltip of each thing that stands out.
LIT = """[...document.querySelectorAll("[data-ranks]")]
  .filter(each => getComputedStyle(each).opacity == 1)
  .map(each => each.firstChild.textContent.split("\\n")[0])"""

# Texts that overlap another, or that stick out of the box that they are in.
MISPLACED = """(() => {
  const texts = [...document.querySelectorAll("text")].map(t => [t, t.getBoundingClientRect()]);
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
                            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  const frameOf = node => node.querySelector(":scope > rect") ?? frameOf(node.parentNode);
  return texts.filter(([text, box]) => {
    const frame = frameOf(text).getBoundingClientRect();
    const outside = box.left < frame.left - 1 || box.right > frame.right + 1;
    return (outside && overlap(box, frame)) ||
           texts.some(([other, room]) => other !== text && overlap(box, room));
  }).map(([text]) => text.textContent);
})()"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def show(locus, page):
    def open_page(*flags, **options):
        locus.text("show", *flags, "-o", "page.html", **options)
        page.open(locus.folder / "page.html")

    return open_page


def story(page):
    return page.evaluate('document.getElementById("story").innerText')


def point_at(page, selector):
    box = page.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
    page.point_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def assert_lit(page, rank):
    cores = {f"CPUs {cpu},{cpu + 112}" for cpu in range(14 * rank["rank"], 14 * rank["rank"] + 14)}
    devices = {f"GPU {rank['gpus'][0]}", *rank["nics"], f"memory of NUMA {rank['memory_nodes'][0]}"}
    assert {name for name in page.evaluate(LIT) if not name.startswith("rank")} == cores | devices
    assert story(page).splitlines()[1:] == rank["reasons"]


def test_pointing_at_a_rank_or_its_core_lights_up_what_it_gets(locus, page, show):
    ranks = locus.json("plan", *DGX, "--explain")["ranks"]
    show(*DGX, "--with-plan")
    everything = page.evaluate(LIT)
    point_at(page, '[tabindex][data-rank="5"]')
    assert_lit(page, ranks[5])
    point_at(page, '[data-rank="2"]:not([tabindex]):has(> rect[rx="2"])')
    assert_lit(page, ranks[2])
    page.point_at(1, 1)
    assert page.evaluate(LIT) == everything


def test_tab_steps_through_the_ranks(locus, page, show):
    show(*DGX, "--with-plan")
    for rank in locus.json("plan", *DGX, "--explain")["ranks"]:
        page.press_tab()
        assert_lit(page, rank)


def node_named(locus, name):
    topology = locus.json("discover", *DGX)
    topology["system"] |= {"hostname": name, "description": name}
    topology["gpus"][0]["name"] = name
    text = json.dumps(topology).replace('"mlx5_0"', json.dumps(name))
    return "--from", locus.file("node.json", text)


def journal_named(locus, name):
    ranks = [{"host": name, "memory_nodes": [0]}]
    failure = {"name": name, "status": "failed", "reason": name, "ranks": ranks}
    lines = [json.dumps(failure | {"start": n, "end": n * n}) + "\n" for n in range(1, 20)]
    return "--journal", locus.file("journal", "".join(lines))


def test_the_page_needs_no_other_file_and_names_stay_text(locus, page, show):
    for flags in (*node_named(locus, MARKUP), "--with-plan"), journal_named(locus, MARKUP):
        show(*flags)
        page.press_tab()
        assert MARKUP in page.evaluate('document.querySelector("svg").textContent')
        assert page.evaluate("[window.broken, document.scripts.length]") == [None, 1]
        urls = [sent["request"]["url"] for sent in page.events("Network.requestWillBeSent")]
        assert set(urls) - {"data:,"} == {(locus.folder / "page.html").as_uri()}
        assert page.events("Runtime.exceptionThrown") == []


@pytest.mark.parametrize("example", ["dgx-h100", "frontier", "gh200-quad"])
@pytest.mark.parametrize("plan", [(), ("--with-plan",), ("-n", 130, "--oversubscribe")])
def test_no_text_overlaps(page, show, example, plan):
    show("--from", f"example:{example}", *plan)
    assert page.evaluate(MISPLACED) == []


def test_overlaps_would_be_noticed(page, show):
    show(*DGX)
    page.evaluate('document.querySelectorAll("text").forEach(each => each.style.fontSize = "20px")')
    assert "GPU 0" in page.evaluate(MISPLACED)


@pytest.mark.parametrize("name", ["W" * 300, "Жé漢 m@, " * 40], ids=["wide", "not ASCII"])
def test_long_names_stay_in_their_place(locus, page, show, name):
    for flags in (*node_named(locus, name.strip(", ")), "--with-plan"), journal_named(locus, name):
        show(*flags)
        assert page.evaluate(MISPLACED) == []
