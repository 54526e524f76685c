#!/usr/bin/env bash
# Checks the format and runs the linters; `lint.sh --fix` formats first. Needs `setup.sh all`, and
# the build of scripts/build.sh.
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
layers=(cli nvfatbin plan steps shrink rewrite toolkit package inspect embed cuda container image object support)
for index in "${!layers[@]}"; do
  earlier=$(IFS='|'; echo "${layers[*]:0:index}")
  if [ -n "$earlier" ] && grep -rnE "#include \"($earlier)/" "tool/${layers[index]}"; then
    echo "lint: these includes run the wrong way" >&2
    exit 1
  fi
done

# Huge pages spare the static analyzer most of its page faults.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1
tidy() { xargs -0 -P "$(nproc)" -I {} clang-tidy --quiet {} "$@" 2> >(grep -v 'warnings generated' >&2); }
headers=$(mktemp -d)
trap 'rm -r "$headers"' EXIT

# Each file is linted by itself: in a batch, the analyzer skips the functions that it has inlined.
# The library headers are parsed only once, as a Clang module.
printf '#include <%s>\n' algorithm array filesystem functional map memory optional set span string \
  vector fmt/format.h >"$headers/libraries.h"
echo 'module libraries [system] { header "libraries.h" export * }' >"$headers/libraries.modulemap"
module=(-fmodules -fno-implicit-module-maps -fmodule-map-file="$headers/libraries.modulemap"
  -fmodules-cache-path="$headers/cache" -include "$headers/libraries.h")
# The compiler checks format strings. The analyzer would spend each function's budget on doing so.
flags=(-std=c++20 -I"$PWD/tool" -I"$PWD/runtime" -DFMT_HEADER_ONLY -DFMT_CONSTEVAL=)
# A third of the usual budget for each function nearly halves the time.
flags+=(-Xclang -analyzer-config -Xclang max-nodes=75000)
files 'tool/*.cpp' 'tests/parsers/*.cpp' 'tests/unit/*.cpp' ':!*_windows.cpp' | tidy -- "${flags[@]}" "${module[@]}" \
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow -I"$PWD/tool/nvfatbin/include" -Ibuild/tests/parsers \
  -DFATBIN_{VERSION,HOST_TRIPLE,TEST_DATA,ZIP_LIBRARY}='"text"'
mingw=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")/include/c++
files '*_windows.cpp' | tidy --checks=-performance-no-int-to-ptr -- -std=c++20 -Itool -DFMT_CONSTEVAL= \
  --target=x86_64-w64-mingw32 -isystem "$mingw" -isystem "$mingw/x86_64-w64-mingw32"

c_flags=(-std=gnu99 -Wall -Wextra -D_GNU_SOURCE)
files 'runtime/*.c' ':!runtime/loader' | tidy --header-filter=/runtime/ -- "${c_flags[@]}"
# ELF gives a loader integers for addresses, and reserved names. The last check misreads __typeof__.
files 'runtime/loader/*.c' | tidy --header-filter=/runtime/ \
  --checks=-performance-no-int-to-ptr,-bugprone-reserved-identifier,-readability-redundant-parentheses \
  -- "${c_flags[@]}"

files runtime/module/fatbin/embedded.hpp | tidy --header-filter=/runtime/ -- -xc++-header -std=c++17 \
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow

# Programs include headers that embed_fatbin would generate. These stand in for every form at once.
for name in $(c_files | xargs -0 grep -ohP '(?<=#include ")\w+(?=\.fatbin\.h)' | sort -u); do
  count=2 parameters='TYPE a, TYPE b' arguments='a TEXT, b TEXT'
  [ "$name" != operation ] || count=1 parameters='TYPE a' arguments='a TEXT'
  fill() {
    sed "s/@NAME@/$name/g; s/@TAG@//g; s/@SOLID@/0/; s/@COUNT@/$count/g; s/@MACROS@/A B/; s/_H$/_$1_H/
      s/@PARAMETERS@/${parameters//TYPE/"$3"}/; s/@ARGUMENTS@/${arguments//TEXT/"$4"}/g" "templates/$1.$2.in"
  }
  for form in header solid_header headers_header variant_header; do
    fill $form h 'const char*' ''
  done >"$headers/$name.fatbin.h"
  form=module
  [[ ! $name =~ matrix|sums ]] || form=variant_modules
  fill $form hpp 'const fatbin::VariantValue\&' '.text()' >"$headers/$name.fatbin.hpp"
done
python_headers=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
flags=(-Wall -Wextra -isystem "$python_headers" -I"$headers" -Iruntime/module -Itool/nvfatbin/include -isystem "$CUDAToolkit_ROOT/include")
files 'examples/*.cpp' 'bench/*.cpp' 'tests/gpu/*.cpp' | tidy -- -std=c++17 "${flags[@]}"
files 'tests/*.c' | tidy -- "${flags[@]}"
