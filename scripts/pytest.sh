#!/usr/bin/env bash
# Runs tests on all cores, against what build.sh has built. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
[ ! -f "${FATBIN_DEPS:-.deps}/env" ] || source "${FATBIN_DEPS:-.deps}/env"
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1

log=$(ctest --test-dir build --output-on-failure --no-tests=error --tests-regex '^install$') ||
  { echo "$log"; exit 1; }
if python3 -c 'import xdist' 2>/dev/null; then
  exec python3 -m pytest -p xdist.plugin --numprocesses="$(nproc)" --dist=worksteal "$@"
fi
# Without pytest-xdist, each test gets a process.
tests=$(python3 -m pytest --collect-only -q "$@") || { echo "$tests"; exit 1; }
grep '^tests/.*::' <<<"$tests" | xargs -d '\n' -n 1 -P "$(nproc)" python3 -m pytest -q
