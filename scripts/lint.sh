#!/usr/bin/env bash
# Checks the format and runs the linters; `lint.sh --fix` formats first. Needs `setup.sh all`, and
# the build of scripts/test.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
source "${FATBIN_DEPS:-.deps}/env"

files() { git ls-files -z --cached --others --exclude-standard "$@"; }
c_files() { files '*.cpp' '*.hpp' '*.c' '*.h' '*.cu' '*.cuh'; }
cmake_files() { files '*.cmake' '*.cmake.in' '*CMakeLists.txt'; }

if [ "${1:-}" = --fix ]; then
  c_files | xargs -0 clang-format -i
  cmake_files | xargs -0 gersemi --in-place
  ruff check --fix-only
  ruff format
fi
c_files | xargs -0 clang-format --dry-run --Werror
cmake_files | xargs -0 gersemi --check
ruff format --check
ruff check
mypy bench

# Dependencies run one way: a folder may include only from itself and from those after it.
layers=(cli nvfatbin steps inspect embed cuda container image object support)
for index in "${!layers[@]}"; do
  earlier=$(IFS='|'; echo "${layers[*]:0:index}")
  if [ -n "$earlier" ] && grep -rnE "#include \"($earlier)/" "tool/${layers[index]}"; then
    echo "lint: these includes run the wrong way" >&2
    exit 1
  fi
done

tidy() { xargs -0 -P "$(nproc)" -I {} clang-tidy --quiet {} "$@" 2> >(grep -v 'warnings generated' >&2); }
files 'tool/*.cpp' 'tests/parsers/*.cpp' ':!*_windows.cpp' | tidy -p build --extra-arg=-Wno-unknown-warning-option

# The rest is not part of that build. Programs include headers that embed_fatbin would generate.
headers=$(mktemp -d)
trap 'rm -r "$headers"' EXIT
for name in kernels kernel doubler tripler zstd; do
  sed "s/@NAME@/$name/g" templates/header.h.in >"$headers/$name.fatbin.h"
done
for name in kernels k; do
  sed "s/@NAME@/$name/g; s/_H$/_SOLID_H/" templates/solid_header.h.in >>"$headers/$name.fatbin.h"
done
flags=(-Wall -Wextra -I"$headers" -Itool/nvfatbin/include -isystem "$CUDAToolkit_ROOT/include")
files 'examples/*.cpp' 'bench/*.cpp' | tidy -- -std=c++17 "${flags[@]}"
files 'tests/*.c' | tidy -- "${flags[@]}"
mingw=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")/include/c++
files '*_windows.cpp' | tidy --checks=-performance-no-int-to-ptr -- -std=c++20 -Itool \
  --target=x86_64-w64-mingw32 -isystem "$mingw" -isystem "$mingw/x86_64-w64-mingw32"
