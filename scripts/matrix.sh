#!/usr/bin/env bash
# Builds one project with every combination of toolkit, CMake release, compiler and linker.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh all scripts/build.sh
FATBIN_FULL_MATRIX=1 FATBIN_REQUIRE_TOOLS=1 scripts/pytest.sh -v tests/slow/test_matrix.py "$@"
