import subprocess

import pytest

from support.tools import DATA, fatbin, program, refusal, run, write

EMBED = ["embed", "--nvrtc-headers", "--name=k", "--header=k.fatbin.h"]


@pytest.mark.parametrize("output", ["--object=k.o", "--source=k.c", "--llvm-ir=k.ll"])
def test_program_holds_clean_texts_under_their_names(output):
    write("include/é x/a.h", b'\xef\xbb\xbfone "??/"\r\n@DATA@\r\n')
    write("include/made/b.h", "12345678")  # No padding supplies its NUL.
    write("include/empty", "")
    files = ["include/é x/a.h", "include/made/b.h", "include/empty", "./include/made/../empty"]
    fatbin(*EMBED, *files, "--base-dir=include/made", "--base-dir=include/", "--tag=t", output)
    link = [DATA / "header_client.c", output.split("=")[1], "-Wno-override-module", "-I."]
    run(program("clang"), *link, "-std=c99", "-Wall", "-Wpedantic", "-Werror", "-o", "app")
    texts = subprocess.check_output("./app").decode()
    assert texts == 'é x/a.h=one "??/"\n@DATA@\n|b.h=12345678|empty=|'


def test_bad_headers_are_refused():
    for name in ("a/x.h", "b/x.h", "ab/y.h"):
        write(name, "text")
    write("a/nul.h", "a\0b")
    write("a/wide.h", "text".encode("utf-16"))
    for words, cause in [
        (["a/x.h", "b/x.h", "--base-dir=b"], "a/x.h and b/x.h would both be included as 'x.h'"),
        (["ab/y.h"], "ab/y.h: it is in none of the base folders: a"),
        (["a/nul.h"], "a/nul.h: it holds a NUL"),
        (["a/wide.h"], "UTF-16"),
        (["a/gone.h"], "No such file"),
        (["a/x.h", "--solid"], "excludes --solid"),
        (["a/x.h", "b/x.h", "--source=b/x.h"], "both an input"),
    ]:
        assert cause in refusal(*EMBED, "--object=k.o", "--base-dir=a", *words)
    assert "needs --nvrtc-headers" in refusal("embed", "a/x.h", "--name=k", "--base-dir=a")
