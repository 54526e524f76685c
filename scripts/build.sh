#!/usr/bin/env bash
# Builds the tool and the test programs in build/. It installs nothing; setup.sh does.
set -euo pipefail
cd "$(dirname "$0")/.."
[ ! -f "${FATBIN_DEPS:-.deps}/env" ] || source "${FATBIN_DEPS:-.deps}/env"

cmake -S . -B build -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DFATBIN_FETCH=NONE \
  -DCMAKE_COMPILE_WARNING_AS_ERROR="${FATBIN_WERROR:-OFF}" -DFATBIN_TEST_PYTHON="$(command -v python3)"
cmake --build build
