"""Checks that the arguments of a CMake function say what it reads and writes.

A function may read its arguments, the variables that it has set, and the documented variables of
CMake and Fatbin. It may write to its caller only through an argument whose name starts with out_.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TOKEN = re.compile(
    r"""\#\[(=*)\[.*?\]\1\] | \#[^\n]* | \[(=*)\[.*?\]\2\] | "(?:\\.|[^"\\])*" | [()]
    | (?:\\.|[^\s()\#"\\])+""",
    re.DOTALL | re.VERBOSE,
)
NAME = re.compile(r"[A-Za-z_]\w*")
DOCUMENTED = re.compile(
    r"(CMAKE|FATBIN|PROJECT|CUDAToolkit|LLVM|Fatbin)_\w+|ARG[CNV]\d*|WIN32|MSVC|APPLE|UNIX"
)
OPERATORS = re.compile(
    r"NOT|AND|OR|IN_LIST|MATCHES|(STR|VERSION_|PATH_)?(EQUAL|LESS|GREATER)(_EQUAL)?|TRUE|FALSE"
)
TESTS_OF_A_NAME = {
    "TARGET",
    "EXISTS",
    "COMMAND",
    "DEFINED",
    "POLICY",
    "IS_ABSOLUTE",
    "IS_SYMLINK",
    "IS_DIRECTORY",
}
# These set a variable for each field or property named, from this argument on.
READERS = {
    "_fatbin_get": 1,
    "_fatbin_get_target": 1,
    "_fatbin_get_source": 1,
    "_fatbin_get_folder": 1,
    "_fatbin_get_global": 0,
}
# Where CMake's commands have the variable that they set.
OUTPUT_AT = {
    r"(set|unset|foreach|separate_arguments|get_\w+|find_(program|library|path|file)) ": 0,
    r"(math|string (APPEND|PREPEND|MD5|SHA\d+|CONCAT|JSON)|file GLOB|cmake_path SET) ": 1,
    r"file (READ|STRINGS|TIMESTAMP|REAL_PATH|READ_SYMLINK|SIZE|MD5|SHA\d+) ": 2,
    r"string (JOIN|CONFIGURE) ": 2,
    r"string (REPLACE|REGEX MATCH(ALL)?) ": 3,
    r"string REGEX REPLACE ": 4,
    r"string (TOUPPER|TOLOWER|LENGTH|SUBSTRING|STRIP|MAKE_C_IDENTIFIER|COMPARE|FIND|REPEAT) ": -1,
    r"(string ASCII|list (LENGTH|GET|JOIN|FIND|SUBLIST)|cmake_path (GET|IS_PREFIX)) ": -1,
}


@dataclass
class Command:
    name: str
    words: list[str]
    line: int


def commands(text: str) -> Iterator[Command]:
    depth = 0
    current = Command("", [], 0)
    for match in TOKEN.finditer(text):
        token = match[0]
        depth += (token == "(") - (token == ")")
        if token == ")" and depth == 0:
            yield current
        elif token in "()" or token.startswith("#"):
            continue
        elif depth == 0:
            current = Command(token, [], text.count("\n", 0, match.start()) + 1)
        else:
            current.words.append(token)


def reads(command: Command) -> list[str]:
    words = command.words
    names = re.findall(r"(?<!\\)\$\{(\w+)\}", " ".join(w for w in words if not w.startswith("[")))
    if command.name in ("if", "elseif", "while"):
        for before, word in zip(["", *words], words, strict=False):
            if before not in TESTS_OF_A_NAME and word not in TESTS_OF_A_NAME:
                names += [] if OPERATORS.fullmatch(word) else [word]
    elif command.name == "foreach" and "IN" in words:
        lists = words[words.index("IN") + 2 :] if words[words.index("IN") + 1] != "ITEMS" else []
        names += lists[: lists.index("ITEMS")] if "ITEMS" in lists else lists
    elif command.name in ("list", "cmake_path") and words[0] != "SET":
        names.append(words[1])
    elif command.name == "string" and words[0] in ("APPEND", "PREPEND"):
        names.append(words[1])
    return [name for name in names if NAME.fullmatch(name)]


def writes(command: Command, signatures: dict[str, list[str]]) -> list[str]:
    name, words = command.name, command.words
    if name in READERS:
        return words[READERS[name] :]
    if name in signatures:
        pairs = zip(signatures[name], words, strict=False)
        return [word for parameter, word in pairs if parameter.startswith("out_")]
    if name == "foreach" and "IN" in words:
        return words[: words.index("IN")]
    if name == "list" and words[0].startswith("POP_"):
        return words[2:]
    pairs = zip(words, words[1:], strict=False)
    named = [word for keyword, word in pairs if keyword.endswith("_VARIABLE")]
    spelled = " ".join([name, *words])
    return named + [words[at] for start, at in OUTPUT_AT.items() if re.match(start, spelled)]


def faults(text: str, signatures: dict[str, list[str]]) -> Iterator[tuple[int, str]]:
    known: set[str] = set()
    prefixes: tuple[str, ...] = ()
    function = ""
    loops: list[set[str]] = []
    for command in commands(text):
        words = command.words
        if command.name == "function":
            function, known, prefixes = words[0], set(words[1:]), ()
        elif command.name == "macro" or "PROPAGATE" in words:
            yield command.line, "this writes to the caller's scope; use an out_ argument"
        elif command.name == "foreach":
            loops.append(set(writes(command, signatures)) - known)
        elif command.name == "endforeach":
            known -= loops.pop()
        elif command.name == "cmake_parse_arguments":
            prefixes += (words[2 if words[0] == "PARSE_ARGV" else 0] + "_",)
        elif words[-1:] == ["PARENT_SCOPE"] and function not in READERS:
            if not re.fullmatch(r"\$\{out_\w+\}", words[0]):
                yield command.line, f"{function} sets its caller's {words[0]}"
        for name in reads(command):
            if not (name in known or name.startswith(prefixes) or DOCUMENTED.fullmatch(name)):
                yield command.line, f"{function} reads {name}, which it has not set"
        if words[-1:] != ["PARENT_SCOPE"]:
            known.update(writes(command, signatures))


def main(paths: list[str]) -> int:
    texts = {path: Path(path).read_text(encoding="utf-8") for path in paths}
    signatures = {
        command.words[0]: command.words[1:]
        for text in texts.values()
        for command in commands(text)
        if command.name == "function"
    }
    found = [
        f"{path}:{line}: {fault}"
        for path, text in texts.items()
        for line, fault in faults(text, signatures)
    ]
    print(*found, sep="\n", end="\n" if found else "")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
