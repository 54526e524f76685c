import re

from support.tools import ROOT, fatbin

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def squeezed(text):
    return "".join(text.split())


def test_code_comes_from_tested_files():
    for page in PAGES:
        blocks = re.findall(
            r"(?:<!-- from (\S+) -->\n)?```(?:cmake|cpp|c|make|meson|toml)\n(.*?)```",
            page.read_text(),
            re.S,
        )
        for source, code in blocks:
            assert source, f"{page.name} has code without a source:\n{code}"
            for part in code.split("\n...\n"):
                assert squeezed(part) in squeezed((ROOT / source).read_text()), (page.name, part)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, anchor)


def test_command_lines_use_real_options():
    lines = [line for page in PAGES for line in re.findall(r"^fatbin (.*)", page.read_text(), re.M)]
    assert len(lines) > 5
    for line in lines:
        command = [] if line.startswith("-") else line.split()[:1]
        known = fatbin(*command, "--help").stdout
        for option in re.findall(r"(?<!\S)--[\w-]+", line.split(" -- ")[0]):
            assert re.search(rf"^  (-\w+, )?{option}(?![\w-])", known, re.M), line


def test_every_keyword_is_described():
    manual = (ROOT / "docs/cmake.md").read_text()
    text = "".join(file.read_text() for file in ROOT.glob("cmake/*.cmake"))
    lists = re.findall(r"(?:set\(|APPEND )\s*(?:switches|values|searched|lists)\s([^)]*)", text)
    lists += re.findall(r"^ *(?:VALUES|LISTS) (.*)", text, re.M)
    lists += re.findall(r"register_front_end\(.* (?:VALUES|LISTS) (\w+)", text)
    keywords = set(re.findall(r"\b[A-Z][A-Z_]{2,}\b", " ".join(lists)))
    assert {"SOURCES", "LLC_OPTIONS", "TILEIRAS_OPTIONS", "PTXAS_OPTIONS", "SOLID"} <= keywords
    assert [word for word in keywords if not re.search(rf"\b{word}\b", manual)] == []


def test_every_variable_and_property_is_in_the_table():
    def found(pattern, *globs):
        files = [file for glob in globs for file in ROOT.glob(glob)]
        return set(re.findall(pattern, "".join(file.read_text() for file in files)))

    # A leading _ marks an internal name, and @ a placeholder.
    names = found(r"(?<![\w@])FATBIN_\w+", "cmake/*.cmake", "cmake/detail/*.cmake")
    names |= found(r'"(FATBIN_\w+)"', "tool/**/*.[ch]pp", "runtime/**/*.[ch]", "runtime/**/*.hpp")
    assert {"FATBIN_NVCC", "FATBIN_FILE", "FATBIN_THREADS", "FATBIN_LOAD_ALL"} <= names
    pages = (ROOT / "docs/cmake.md").read_text() + (ROOT / "docs/tool.md").read_text()
    first_column = re.findall(r"^\|([^|]*)", pages, re.M)
    assert set(re.findall(r"\bFATBIN_\w+", " ".join(first_column))) == names
