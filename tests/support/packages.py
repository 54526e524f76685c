"""Local copies of what a build of Fatbin would fetch, and copies of Fatbin's own sources."""

import shutil

from support.tools import ROOT, dependency, program, run

# Debian's archives of these are those of their makers, so the pinned hashes are checked too.
ARCHIVES = {
    "libzip-1.11.3.tar.xz": "libzip_1.11.3.orig.tar.xz",
    "lz4-1.10.0.tar.gz": "lz4_1.10.0.orig.tar.gz",
    "v3.11.3.tar.gz": "nlohmann-json3_3.11.3.orig.tar.gz",
}
FOLDERS = {
    "FMT": "packaging",
    "MBEDTLS": "sources/mbedtls",
    "ZLIB": "sources/zlib",
    "ZSTD": "sources/libzstd",
}

# Makes CMake overlook all headers and libraries of this machine.
BARE_SYSTEM = ["-DCMAKE_FIND_ROOT_PATH=/nowhere"] + [
    f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")
]


def local_copies(mirror):
    """Fills the folder `mirror`, and returns the options with which nothing else is fetched."""
    mirror.mkdir()
    for name, file in ARCHIVES.items():
        shutil.copy(dependency(f"sources/{file}"), mirror / name)
    return [f"-DFATBIN_FETCH_FROM=file://{mirror}"] + [
        f"-DFETCHCONTENT_SOURCE_DIR_{name}={dependency(folder)}" for name, folder in FOLDERS.items()
    ]


def git_url(folder):
    """The URL of a new repository with the sources as they are now, on the branch main."""
    for part in ("cmake", "docs", "examples", "runtime", "scripts", "templates", "tool"):
        shutil.copytree(ROOT / part, folder / part)
    for file in ROOT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, folder)
    git = [program("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@invalid"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *command)
    return f"file://{folder}"
