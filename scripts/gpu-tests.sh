#!/usr/bin/env bash
# Builds and runs every GPU test; a missing GPU or tool is a failure. Arguments go to pytest.
# It installs nothing: it needs a toolkit, CMake, Ninja, the libraries of the build, and pytest.
#
# First run `gpu-tests.sh --prepare` on a machine that has had `setup.sh all`, and copy build-carried/
# over. It holds what needs LLVM, clang, tileiras, CUDA 12, Meson or Python's package index.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/build.sh | tail -n 20
if [ "${1:-}" = --prepare ]; then
  export FATBIN_CARRY_TO=$PWD/build-carried FATBIN_REQUIRE_TOOLS=1
  exec scripts/pytest.sh tests/cmake/test_llvm_ir.py::test_front_end_examples_build \
    tests/cmake/test_clang.py::test_example_mixed_module_and_whole_programs \
    tests/tool/test_build_systems.py::test_meson \
    tests/slow/test_solid_toolkits.py tests/slow/test_setuptools_example.py \
    tests/slow/test_release.py::test_release
fi
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
export FATBIN_REQUIRE_GPU=1 FATBIN_REQUIRE_TOOLS=1
scripts/pytest.sh tests/gpu "$@"
