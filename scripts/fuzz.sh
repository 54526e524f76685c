#!/usr/bin/env bash
# fuzz.sh [SECONDS [PARSER...]]: runs the seeded tests and then libFuzzer on each parser, all with
# the address and undefined-behaviour sanitizers. Corpora, logs and findings stay in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
parsers=${*:2}

cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER="${CXX:-clang++}" \
  -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_COMPILE_WARNING_AS_ERROR="${FATBIN_WERROR:-OFF}" \
  -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
cmake --build build-fuzz --target fatbin_fuzz fatbin_properties
cd build-fuzz
tests/parsers/fatbin_properties --gtest_brief=1

fuzz() {
  mkdir -p "corpus/$2"
  # A solid pack may rightly ask for 8 GiB.
  if FATBIN_THREADS=1 FATBIN_FUZZ_TARGET=$2 FATBIN_FUZZ_CORPUS=corpus/$2 tests/parsers/fatbin_fuzz \
    "corpus/$2" -max_total_time="$1" -max_len=12000 -timeout=20 -malloc_limit_mb=8300 \
    -rss_limit_mb=4096 -artifact_prefix="$2-" >"$2.log" 2>&1; then
    echo "$2: $(tail -n 1 "$2.log")"
  else
    tail -n 40 "$2.log"
    return 1
  fi
}
export -f fuzz
printf '%s\n' ${parsers:-container elf coff archive search symbol ptx tileir options_file shrink record solid columns stream solid_writer offload optix} |
  xargs -P "${JOBS:-$(nproc)}" -n 1 bash -c 'fuzz "$@"' fuzz "$seconds"
