"""How the cost of a build grows with the number of modules."""

from collections.abc import Iterator

from building import Project
from measure import Cost, Row, compare, run, scratch, tool
from workload import KERNELS

# CPU time counts as linear if it is at most 1.2 times the smaller project's, scaled up.
LINEAR = 1 / 1.2


def embedding(count: int, keywords: str = "", generator: str = "Ninja") -> Project:
    """One program with `count` modules from PTX, so that nvcc does not hide other costs."""
    folder = scratch(f"sources{count}")
    main = folder / "main.c"
    main.write_text('#include "k1.fatbin.h"\nint main(void) { return 0; }\n')
    run([tool("nvcc"), "-ptx", "-arch=compute_90", KERNELS / "small.cu", "-o", folder / "k.ptx"])
    body = f"""add_executable(app "{main}")
    foreach(n RANGE 1 {count})
      add_fatbin(k${{n}} SOURCES "{folder}/k.ptx" ARCHITECTURES 90-real)
      embed_fatbin(app k${{n}} {keywords})
    endforeach()"""
    return Project(f"embedding{count}", body, "C", generator)


def linear(what: str, few: int, many: int, costs: list[Cost]) -> Row:
    small, large = costs
    factor = many // few
    return Row(what, f"{factor} x {few}", "s", small.cpu * factor, large.cpu, LINEAR)


def modules() -> Iterator[Row]:
    few, many = embedding(200), embedding(2000)
    what = "2,000 embedded modules"
    yield linear(f"{what}: configure", 200, 2000, compare(3, few.configure, many.configure))
    yield linear(f"{what}: build", 200, 2000, compare(3, few.rebuild, many.rebuild))
    yield linear(f"{what}: nothing to do", 200, 2000, compare(9, few.build, many.build))


def solid_modules() -> Iterator[Row]:
    few, many = embedding(100, "SOLID"), embedding(1000, "SOLID")

    def everything(project: Project) -> Cost:
        first, second = project.configure(), project.build()
        return Cost(first.wall + second.wall, first.cpu + second.cpu)

    costs = compare(3, lambda: everything(few), lambda: everything(many))
    yield linear("1,000 SOLID modules: configure and build", 100, 1000, costs)


def makefiles() -> Iterator[Row]:
    project = embedding(200, generator="Unix Makefiles")
    project.configure()
    project.build()
    (idle,) = compare(5, project.build)
    yield Row("200 embedded modules, Make: nothing to do", "a limit", "s", 2, idle.wall, 1)


def chains() -> Iterator[Row]:
    def chain(count: int) -> Project:
        source = f'SOURCES "{KERNELS}/small.cu" ARCHITECTURES 90-real'
        body = f"""set(below "")
        foreach(n RANGE 1 {count})
          add_fatbin(l${{n}} {source} RELOCATABLE LINK_LIBRARIES ${{below}})
          set(below l${{n}})
        endforeach()
        add_fatbin(k {source} LINK_LIBRARIES ${{below}})"""
        return Project(f"chain{count}", body)

    costs = compare(3, chain(100).configure, chain(400).configure)
    yield linear("A chain of 400 device libraries: configure", 100, 400, costs)
