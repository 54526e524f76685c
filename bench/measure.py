"""Times commands beside their peer, and keeps the ratios."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / "build-bench"
PREFIX = CACHE / "install"
FATBIN = PREFIX / "bin/fatbin"
DEPS = Path(os.environ.get("FATBIN_DEPS", ROOT / ".deps"))

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Row:
    """One comparison. The ratio is the peer's figure over ours, so more is better."""

    what: str
    peer_name: str
    unit: str
    peer: float
    ours: float
    target: float

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def met(self) -> bool:
        return self.ratio >= self.target


def tool(name: str) -> Path:
    found = shutil.which(name)
    if not found:
        raise SystemExit(f"{name} is not on the PATH; run the benchmarks through bench/run")
    return Path(found)


def toolkit() -> Path:
    """The nvcc on the PATH may be a wrapper, so it is asked where it lives."""
    command: Command = [tool("nvcc"), "--dryrun", "-E", "-x", "cu", "none"]
    settings = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return Path(settings.split(" _HERE_=")[1].splitlines()[0]).resolve().parent


def toolkit_library(pattern: str) -> Path:
    found = sorted((toolkit() / "lib64").glob(pattern))
    if not found:
        raise SystemExit(f"the toolkit has no {pattern}")
    return found[0]


def scratch(name: str) -> Path:
    folder = CACHE / "scratch" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run(*commands: Command) -> Cost:
    """Runs the commands in turn. CPU time includes that of their children."""
    cpu = 0.0
    start = time.perf_counter()
    for command in commands:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status != 0:
            raise SystemExit(f"failed: {' '.join(map(str, command))}")
        cpu += usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu)


def peak_megabytes(*commands: Command) -> float:
    """The largest resident size of any process, measured from a small parent."""
    log = CACHE / "peak"
    peaks = []
    for command in commands:
        run([tool("time"), "-f", "%M", "-o", log, *command])
        peaks.append(int(log.read_text()) * 1024 / 1e6)
    return max(peaks)


def compare(
    repeats: int,
    *contenders: Callable[[], Cost],
    pick: Callable[[Iterable[float]], float] = statistics.median,
) -> list[Cost]:
    """Takes turns, so that a change in the machine's load hits all contenders alike."""
    rounds = [[contender() for contender in contenders] for _ in range(repeats)]
    return [
        Cost(pick(cost.wall for cost in costs), pick(cost.cpu for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def race(repeats: int, peer: Sequence[Command], ours: Sequence[Command]) -> tuple[float, float]:
    """The median milliseconds on the clock of both."""
    costs = compare(repeats, lambda: run(*peer), lambda: run(*ours))
    return costs[0].wall * 1000, costs[1].wall * 1000
