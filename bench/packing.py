"""Packing, embedding and listing, against NVIDIA's tools."""

from collections.abc import Iterator

from measure import (
    DEPS,
    FATBIN,
    Command,
    Cost,
    Row,
    compare,
    peak_megabytes,
    race,
    run,
    scratch,
    tool,
    toolkit,
    toolkit_library,
)
from workload import KERNELS, images, own_cubins


def embedding() -> Iterator[Row]:
    folder, inputs = scratch("embedding"), images(own_cubins())
    headers = toolkit() / "include"
    peer: list[Command] = [
        [tool("fatbinary"), f"--embedded-fatbin={folder}/peer.c", *inputs],
        [tool("gcc"), "-c", f"-I{headers}", folder / "peer.c", "-o", folder / "peer.o"],
    ]
    ours: list[Command] = [
        [FATBIN, f"--create={folder}/k.fatbin", *inputs],
        [FATBIN, "embed", folder / "k.fatbin", "--name=k", f"--object={folder}/k.o"],
    ]
    name = "fatbinary --embedded-fatbin, gcc -c"
    yield Row("Cubins to object: time", name, "ms", *race(5, peer, ours), 25)
    yield Row(
        "Cubins to object: memory", name, "MB", peak_megabytes(*peer), peak_megabytes(*ours), 4
    )


def packing() -> Iterator[Row]:
    folder, inputs = scratch("packing"), images(own_cubins())
    tiny = []
    for kind, phase in (("elf", "-cubin"), ("ptx", "-ptx")):
        run([tool("nvcc"), phase, "-arch=sm_90", KERNELS / "small.cu", "-o", folder / kind])
        tiny.append(f"--image3=kind={kind},sm=90,file={folder / kind}")

    for what, output, words, repeats, target in [
        ("Pack uncompressed", "--create", inputs, 21, 2.5),
        ("Pack with --compress-all", "--create", [*inputs, "--compress-all"], 15, 1.6),
        ("Pack in size mode", "--create", [*inputs, "--compress-mode=size"], 3, 1.5),
        ("Write --embedded-fatbin", "--embedded-fatbin", inputs, 9, 3),
        ("Pack one tiny kernel", "--create", tiny, 301, 1),
    ]:
        peer: Command = [tool("fatbinary"), f"{output}={folder}/peer", *words]
        ours: Command = [FATBIN, f"{output}={folder}/ours", *words]
        yield Row(what, "fatbinary", "ms", *race(repeats, [peer], [ours]), target)


def listing() -> Iterator[Row]:
    library = toolkit_library("libcublasLt.so*")
    peer: Command = [DEPS / "cuda-newest/bin/cuobjdump", "-lelf", library]
    times = race(5, [peer], [[FATBIN, "list", library]])
    yield Row("List libcublasLt", "cuobjdump -lelf", "ms", *times, 50)


def scaling() -> Iterator[Row]:
    """Ten times the data may take ten times the time and memory."""
    folder = scratch("scaling")

    def pipeline(copies: int) -> list[Command]:
        cubins = {arch: folder / f"{copies}-{arch}.cubin" for arch in own_cubins()}
        for arch, file in own_cubins().items():
            cubins[arch].write_bytes(file.read_bytes() * copies)
        packed = folder / f"{copies}.fatbin"
        return [
            [FATBIN, f"--create={packed}", "--compress=false", *images(cubins)],
            [FATBIN, "embed", packed, "--name=k", f"--object={packed}.o"],
        ]

    small, large, name = pipeline(1), pipeline(10), "10 x the workload alone"

    def afresh(commands: list[Command]) -> Cost:
        """Dropping older outputs from the page cache is not part of the work."""
        for output in folder.glob("*.fatbin*"):
            output.unlink()
        return run(*commands)

    costs = compare(15, lambda: afresh(small), lambda: afresh(large))
    once, tenfold = (cost.wall * 1000 for cost in costs)
    yield Row("Tenfold data to object: time", name, "ms", once * 10, tenfold, 1)
    memory = peak_megabytes(*small) * 10, peak_megabytes(*large)
    yield Row("Tenfold data to object: memory", name, "MB", *memory, 1)
