"""The help, and the man page and completion that come from the same tables."""

import functools
import os
import re

import pytest

from support.shells import bash, zsh
from support.tools import PREFIX, ROOT, fatbin, program, read, refusal, run, write

MAN_PAGE = PREFIX / "share/man/man1/fatbin.1"

# What one press of Tab makes of the text before the bar, in both shells.
COMPLETIONS = """
fatbin sh|rink
fatbin same-|ptx
fatbin --embedded-fatbin=uni|que.fatbin
fatbin --create out --no-a|sm
fatbin --compress-mode=sp|eed
fatbin --compress-mode sp|eed
fatbin -compress-mode=sp|eed
fatbin --host w|indows
fatbin --image3=k|ind=
fatbin --image3=kind=e|lf
fatbin --image3 kind=elf,sm=a|uto
fatbin --image3=kind=elf,sm=90,f|ile=
fatbin --image3=kind=elf,sm=90,file=my|\\ kernel.cubin
fatbin --image2=kind=t|ileir
fatbin check uni|que.fatbin
fatbin check my|\\ kernel.cubin
fatbin check my\\ k|ernel.cubin
fatbin check "my k|ernel.cubin"
fatbin check 'my k|ernel.cubin'
fatbin check é|tude.ptx
fatbin check ~/wo|rk/
fatbin check my\\ kernel.cubin --every|-container
fatbin check étude.ptx --gpu=90 --lo|ad
fatbin check --load uni|que.fatbin
fatbin check --gpu uni|
fatbin list unique.fatbin my|\\ kernel.cubin
fatbin list fo|lder\\ one/
fatbin list folder\\ one/i|nner.o
fatbin list --by=k|ernel
fatbin list --by k|ernel
fatbin list --by=kernel uni|que.fatbin
fatbin list --top a|ll
fatbin list --html=my|\\ kernel.cubin
fatbin list --html=folder\\ one/i|nner.o
fatbin list --json >uni|que.fatbin
fatbin shrink --compress-mode=n|
fatbin repack --compress-mode=n|one
fatbin repack -o uni|que.fatbin
fatbin extract --kind=cubin,p|tx
fatbin extract -o uni|
fatbin extract --output=fo|lder\\ one/
fatbin embed --name list --hea|der
fatbin nvrtc -I fo|lder\\ one/
fatbin nvrtc -Ifo|lder\\ one/
fatbin nvrtc -Ifolder\\ o|ne/
fatbin nvrtc k.cu -- --lin|
fatbin completion z|sh
fatbin manual --output uni|que.fatbin
"""


@functools.cache
def helps():
    names = re.findall(r"^  fatbin (\S+)", fatbin("--help").stdout, re.M)
    assert {"embed", "same-ptx", "completion", "manual"} <= set(names)
    return {name: fatbin(*name.split(), "--help").stdout for name in ["", *names]}


def squeezed(text):
    return "".join(text.split())


def test_help_fits_a_terminal():
    for text in helps().values():
        assert max(map(len, text.splitlines())) <= 80, text


def test_man_page_says_all_that_the_help_does():
    assert run(program("mandoc"), "-Tlint", "-Wwarning", MAN_PAGE).output == ""
    result = run(program("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=78n", MAN_PAGE)
    assert result.stderr == "" and "@" not in result.stdout
    assert fatbin("--version").stdout.split(",")[0].title() in result.stdout
    page = squeezed(result.stdout)
    for name, text in helps().items():
        usage, summary, *_, options = text.split("\n\n")
        own, common = options.removeprefix("Options:").split("  --options-file")
        assert squeezed(usage.removeprefix("Usage:")) in page and squeezed(common) in page
        assert squeezed(f"fatbin {name or '--create'} {summary} {own}") in page


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("start", [bash, zsh])
def test_completion(scratch, start, installed):
    for name in ("unique.fatbin", "my kernel.cubin", "étude.ptx", "folder one/inner.o"):
        write(f"work/{name}", "")
    os.chdir("work")
    with start(scratch, installed) as shell:
        for case in COMPLETIONS.strip().splitlines():
            line = shell.completed(case.split("|")[0])
            # zsh adds the separator that may follow, and removes it again if none does.
            assert line.rstrip(" ,=") == case.replace("|", "").rstrip("="), case
        # The cursor is moved back over the last word.
        line = shell.type("fatbin list --by=m --json" + "\x02" * 7 + "\t")[1]
        assert line.split() == ["fatbin", "list", "--by=member", "--json"]

        assert shell.listed("fatbin ") >= set(helps()) - {""}
        assert shell.listed("fatbin list --by ") >= {"arch", "member", "kernel"}
        for name, text in helps().items():
            options = set(re.findall(r"^  (--[\w-]+)", text, re.M))
            assert shell.listed(f"fatbin {name} --") >= options, name
        assert "--image3" not in shell.listed("fatbin check --")
        assert "--by" in shell.completed("fatbin list '--x=$(touch ran)' '-$(touch ran)' --b")
        assert not os.path.exists("ran")


def test_installed_texts_are_those_of_the_tool():
    for words, path in (
        (["manual"], "man/man1/fatbin.1"),
        (["completion", "bash"], "bash-completion/completions/fatbin"),
        (["completion", "zsh"], "zsh/site-functions/_fatbin"),
    ):
        assert fatbin(*words).stdout.encode() == read(PREFIX / "share" / path)
    assert "name a shell" in refusal("completion")
    assert "not for 'fish'" in refusal("completion", "fish", "-o", "fish")
    assert "gone/page" in refusal("manual", "-o", "gone/page")


def test_docs_and_examples_are_installed():
    files = [*ROOT.glob("*.md"), *ROOT.glob("docs/*"), *ROOT.glob("examples/*/main.c*")]
    files += [ROOT / "examples/make/Makefile", ROOT / "examples/meson/include/factors.cuh"]
    for file in files:
        if file.parent != ROOT or file.stem in ("README", "CONTRIBUTING"):
            assert read(PREFIX / "share/doc/fatbin" / file.relative_to(ROOT)) == read(file)


def test_cross_build_runs_the_tool_only_through_an_emulator():
    configure = ["cmake", "-S", ROOT, "-B", "cross", "-G", "Ninja", "-DBUILD_TESTING=OFF"]
    assert "man page" in run(*configure, "-DCMAKE_SYSTEM_NAME=Linux").stdout
    assert b"manual/Release" not in read("cross/build.ninja") + read("cross/cmake_install.cmake")
    assert b"README.md" in read("cross/cmake_install.cmake")
    assert "man page" not in run(*configure, "-DCMAKE_CROSSCOMPILING_EMULATOR=/usr/bin/env").stdout
    assert re.search(rb"/usr/bin/env \S+/fatbin manual", read("cross/build.ninja"))
