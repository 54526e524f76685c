import importlib.util
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.gpu import gpu
from support.loader import is_solid
from support.shrinking import shrink
from support.tools import absent, run

FOLDERS = ["torch", "torchvision", "nvidia"]


def size_of(packages):
    files = [file for name in FOLDERS for file in (packages / name).rglob("*")]
    return sum(file.lstat().st_size for file in files if not file.is_dir())


def test_shrunk_pytorch_gives_the_same_bits(scratch):
    sm = gpu().sm
    found = importlib.util.find_spec("torchvision") or absent("torchvision is not installed")
    packages, copy = Path(found.origin).parents[1], scratch / "packages"
    solid, both = scratch / "solid", scratch / "both"
    shrink(*(packages / name for name in FOLDERS), f"--gpu={sm}", "--solid", "-o", both)
    assert is_solid(both / "nvidia/cu13/lib/libcublasLt.so.13")
    print(shrink(*(packages / name for name in FOLDERS), f"--gpu={sm}", "-o", copy).output)
    print(shrink(*(packages / name for name in FOLDERS[:2]), "--solid", "-o", solid).output)
    assert is_solid(solid / "torch/lib/libtorch_cuda.so") and is_solid(solid / "torchvision/_C.so")
    shutil.copytree(packages / "nvidia", solid / "nvidia")
    for helper in packages.glob("torch*.libs"):
        for folder in (copy, solid, both):
            (folder / helper.name).symlink_to(helper)
    print("Before, pruned, and also solid:", *map(size_of, (packages, copy, both)))
    assert size_of(both) < size_of(copy) < 0.7 * size_of(packages)

    def workload(case):
        env = {"PYTHONPATH": case[0], "CUDA_MODULE_LOADING": case[1], "LD_LIBRARY_PATH": driver}
        script = Path(__file__).with_name("pytorch_workload.py")
        results, libraries = json.loads(run(sys.executable, script, env=env).stdout)
        assert len(libraries) > 8 and all(
            Path(file).is_relative_to(case[0].resolve()) for file in libraries
        ), libraries
        return results

    # The toolkit's libraries must not stand in for the packages' own.
    maps = Path("/proc/self/maps").read_text().split()
    driver = next(Path(word).parent for word in maps if "/libcuda.so" in word)
    with ThreadPoolExecutor() as pool:
        cases = [(one, loading) for one in (copy, solid, both) for loading in ("LAZY", "EAGER")]
        original, *others = pool.map(workload, [(packages, "LAZY"), *cases])
    assert len(original) == 16 and others == [original] * 6
