#!/usr/bin/env bash
# Sets up, builds and runs the tests, except the slow ones. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh test scripts/build.sh
scripts/pytest.sh --ignore=tests/slow "$@"
