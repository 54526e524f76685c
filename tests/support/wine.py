import fcntl

from support.tools import BUILD, program, run


def wine(*words, env=None, **options):
    settings = {"WINEPREFIX": BUILD / "wine", "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    # The first run makes the prefix, which two must not do at once.
    with open(BUILD / "wine.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return run(program("wine"), *words, env=settings | (env or {}), **options)
