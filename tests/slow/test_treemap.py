"""The page of `list --html`, in a real browser."""

import os
import time

import pytest

from support.browser import browser
from support.libraries import as_json, host_object, library, module, ptx_text
from support.samples import packed
from support.tools import fatbin, run, write

HOSTILE = [
    "</script><script>window.hit=1</script>",
    "<img src=x onerror=window.hit=1>",
    "<!--<script>",
    "\"'`${window.hit=1}`&amp;\\u0041\\",
    "@SCRIPT@ @DATA@ __proto__ \u2028é",
]


@pytest.fixture
def page():
    with browser() as page:
        yield page
        assert page.seen("Runtime.exceptionThrown") == page.seen("Log.entryAdded") == []
        assert len(page.seen("Network.requestWillBeSent")) == 1


def show(page, *files):
    assert fatbin("list", *files, "--html=page.html").output == ""
    page.open("page.html")


def rows(page):
    return page.each("#rows .name")


def test_areas_views_and_drilling_down(page):
    family = module("80 90", {"_ZN2ns4fillIfEEvv": 300, "_ZN2ns4fillIiEEvv": 100, "plain": 90})
    show(page, library("k.so", family, module("80", {"plain": 90})))
    answer = as_json("list", "--by=kernel", "k.so")
    assert page.evaluate("document.title") == "k.so" and rows(page)[:2] == ["ns::fill<>", "plain"]
    areas = page.each("#map > .tile", "e.offsetWidth * e.offsetHeight")
    share = answer["families"][0]["stored_size"] / answer["stored_size"]
    assert areas[0] / sum(areas) == pytest.approx(share, abs=0.01)
    assert sum(areas) / page.each("#map", "e.offsetWidth * e.offsetHeight")[0] > 0.97

    page.click("#map > .tile")
    assert rows(page) == ["<float>()", "<int>()"]
    page.click("#map > .tile > .tile")
    assert page.each("#map dd")[0] == "ns::fill<float>()" and len(page.each("#path button")) == 4
    page.call("Input.dispatchKeyEvent", type="keyDown", key="Escape")
    assert sorted(rows(page)) == ["cubin sm_80", "cubin sm_90"]
    page.click("#path button")
    assert rows(page)[0] == "ns::fill<>"

    page.click("#views [value=arch]")
    assert sorted(rows(page)) == ["cubin sm_80", "cubin sm_90"]
    page.click("#views [value=module]")
    assert rows(page) == ["container 0", "container 1"]
    page.click("#views [value=kernel]")
    page.click("#repeated")
    assert rows(page) == ["plain"]
    page.click("#filter")
    page.call("Input.insertText", text="absent")
    assert page.each("#map") == ["Nothing matches."]


def test_resources_of_a_kernel(page):
    show(page, packed("k.fatbin", "elf:80", "elf:90"))
    page.point_at("#rows button")
    lines = page.each("#tip div")[2:]
    assert [line.split(":")[0] for line in lines] == ["cubin sm_80", "cubin sm_90"]
    used = as_json("list", "--by=kernel", "k.fatbin")["kernels"][0]["resources"][1]
    assert lines[1].endswith(f": {used['registers']} registers, {used['constant']} B constant")


def test_names_stay_text(page):
    names = [name.encode() for name in HOSTILE]
    # No compiler takes such names, so they replace others of the same length.
    stand_ins = [chr(ord("p") + index) * len(name) for index, name in enumerate(names)]
    data = module("90", dict.fromkeys([*stand_ins, "z" * 20], 1), f"--ident={HOSTILE[0]}")
    for stand_in, name in zip(stand_ins, names, strict=True):
        data = data.replace(stand_in.encode(), name)
    data = data.replace(b"z" * 20, b"not UTF-8 \xff\xc3 \x1b[2J...")
    file = write(f"{HOSTILE[1]}/{HOSTILE[0]}", data)
    member = host_object("m.o", {".nv_fatbin": data})
    os.rename(member, HOSTILE[1] + ".o")
    run("ar", "rcs", "k.a", HOSTILE[1] + ".o")
    show(page, file, "k.a")

    assert set(rows(page)) > {*HOSTILE, "not UTF-8 \ufffd\ufffd ?[2J..."}
    for index, name in enumerate(rows(page), 1):
        page.point_at(f"#rows li:nth-child({index}) button")
        assert page.each("#tip div")[0] == name
    page.click("#views [value=module]")
    assert set(rows(page)) == {str(file), "k.a"}
    shown = set()
    for index in (1, 2):
        page.click(f"#rows li:nth-child({index}) button")
        page.click("#rows button")
        shown.update(page.each("#map dd"))
        page.click("#path button")
    assert shown > {str(file), HOSTILE[1] + ".o", f"container 0 {HOSTILE[0]}"}
    assert page.evaluate("window.hit") is None
    assert len(page.each("script")) == 2 and page.each("img") == []


def test_as_many_kernels_as_pytorch_has(page):
    kernels = {f"_ZN2at9family{n % 900:03}ILi{n}EEEvv": 1 for n in range(30_000)}
    files = [write(f"{arch}.ptx", ptx_text(arch, kernels)) for arch in (75, 80, 86, 90, 100, 120)]
    show(page, *files)
    assert "30,000 kernels" in page.each("#summary")[0]
    assert os.path.getsize("page.html") < 5_000_000
    for target in ("#map > .more", "#rows button", "#views [value=arch]", "#rows button"):
        start = time.monotonic()
        page.click(target)
        assert 0 < len(page.each(".tile")) < 20_000 and time.monotonic() - start < 10


def test_no_device_code(page):
    show(page, host_object("k.o", {}))
    assert page.each("#map") == ["There is no device code."]
