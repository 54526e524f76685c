#!/usr/bin/env bash
# Sets up, builds and runs the tests, except those labelled slow. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh test
source "${FATBIN_DEPS:-.deps}/env"

cmake -S . -B build -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -DCMAKE_COMPILE_WARNING_AS_ERROR="${FATBIN_WERROR:-OFF}" -DFATBIN_TEST_PYTHON="$(command -v python)"
cmake --build build
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --label-exclude slow "$@"
