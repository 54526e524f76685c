import pytest

from support.project import Project, count
from support.tools import fatbin, read, run
from support.variants import CLIENT, embedded, images, listed

KERNEL = 'extern "C" __global__ void fill(T* out) { *out = TILE; }\n'
MATRIX = """add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 80-real 90-real
  VARIANT T float "unsigned long" VARIANT TILE 64 128 EXCLUDE_VARIANT T=float TILE=128)
file(GENERATE OUTPUT list$<CONFIG>.txt CONTENT "$<GENEX_EVAL:$<TARGET_PROPERTY:k,FATBIN_FILE>>")
"""


def client(name, keywords=""):
    solid = "SOLID" if "SOLID" in keywords else ""
    return f"""add_executable({name} "{CLIENT}")
        target_compile_definitions({name} PRIVATE {solid})
        embed_fatbin({name} k {keywords})
        """


def built(project):
    return listed(read(min(project.binary.glob("list*.txt"))).decode())


@pytest.mark.parametrize("generator", ["Ninja Multi-Config", "Unix Makefiles"])
def test_neither_an_edit_nor_a_new_value_compiles_host_code(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.cu", KERNEL)
    project.define(MATRIX + client("app") + client("solid", "SOLID"), "C").build()

    def assert_embedded(variants):
        assert len(built(project)) == variants
        assert embedded(project.file("app")) == built(project)
        assert images(embedded(project.file("solid"))) == images(built(project))

    assert_embedded(3)
    assert project.actions() == []
    before = built(project)
    project.edit("k.cu", "= TILE", "= TILE + 1")
    assert count(project.actions(), "Building") == 0
    assert_embedded(3)
    assert not set(before.values()) & set(built(project).values())
    project.edit("CMakeLists.txt", "64 128", "32 64 128")
    assert count(project.actions(), "Building") == 0
    assert_embedded(5)


def test_every_form_and_the_tests_of_a_matrix(project):
    project.write("k.cu", KERNEL)
    forms = {
        "source": "FORMAT SOURCE LARGE",
        "packed": "FORMAT SOURCE SOLID",
        "ir": "FORMAT LLVM_IR SOLID COMPRESS size",
    }
    project.define(
        MATRIX
        + "".join(client(name, keywords) for name, keywords in forms.items())
        + f"""add_library(objects OBJECT "{CLIENT}")
        target_compile_definitions(objects PRIVATE SOLID)
        embed_fatbin(objects k SOLID)
        add_executable(from_objects)
        target_link_libraries(from_objects objects)
        enable_testing()
        add_fatbin_test(k GPUS 80 90 KERNELS fill MAX_SIZE 1MB)""",
        "C",
    ).build()
    for name in (*forms, "from_objects"):
        assert images(embedded(project.file(name))) == images(built(project))
    header = fatbin("embed", read(project.binary / "list.txt").decode(), "--name=k", "--header=-")
    ours = read(project.binary / "source.embedded.dir/k.fatbin.h").decode()
    tag = ours.split('#name "')[1].split('"')[0]
    assert ours.replace(tag, "") == header.stdout

    ctest = ["ctest", "--test-dir", project.binary, "--output-on-failure", "-R", "k.check"]
    run(*ctest)
    project.write("k.cu", f"__device__ int other;\n#if TILE == 64\n{KERNEL}#endif\n")
    project.build()
    errors = [
        line for line in run(*ctest, status="failure").stdout.splitlines() if "error:" in line
    ]
    assert len(errors) == 1 and "T=unsigned long TILE=128: no cubin or PTX has" in errors[0]


def test_fragments_are_plain_data(project):
    project.write("k.cu", "__device__ T operation() { return TILE; }\n")
    fragments = MATRIX.replace("COMPILER", "RELOCATABLE LTO COMPILER")
    clients = client("app") + client("solid", "SOLID") + client("large", "LARGE")
    project.define(fragments + clients, "C").build()
    assert embedded(project.file("app")) == embedded(project.file("large")) == built(project)
    assert images(embedded(project.file("solid"))) == images(built(project))
    for name in ("app", "solid", "large"):
        assert "__nv_" not in run("readelf", "-SW", project.file(name)).stdout
        fatbin("check", project.file(name), "--gpu=90")
    assert not list(project.binary.rglob("*.hpp"))

    project.define(fragments + client("app", "RELOCATABLE"), "C")
    assert "would clash in a device link" in project.configure_error()


def test_installed_matrix_can_be_embedded(scratch):
    maker, user = Project(scratch / "maker"), Project(scratch / "user")
    maker.write("k.cu", KERNEL)
    maker.define(
        MATRIX
        + """install(TARGETS k EXPORT kernels FILE_SET fatbin DESTINATION share)
        install(EXPORT kernels DESTINATION cmake)"""
    ).build()
    run("cmake", "--install", maker.binary, "--prefix", "installed")
    expected = built(maker)
    maker.binary.rename("gone")
    user.define(
        f'include("{scratch}/installed/cmake/kernels.cmake")\n' + client("app"), "C"
    ).build()
    assert embedded(user.file("app")) == expected
