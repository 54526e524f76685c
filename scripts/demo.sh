#!/usr/bin/env bash
# Sets up, builds and installs Fatbin, then builds an example against it and runs its kernel.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh demo
source "${FATBIN_DEPS:-.deps}/env"

demo=$PWD/build-demo
cmake -S . -B "$demo/fatbin" -G Ninja -DBUILD_TESTING=OFF --log-level=WARNING
cmake --build "$demo/fatbin"
cmake --install "$demo/fatbin" --prefix "$demo/install" >/dev/null
cmake -S examples/typed_launch -B "$demo/example" -G Ninja -DCMAKE_PREFIX_PATH="$demo/install" \
  --log-level=WARNING
cmake --build "$demo/example"

printf '\nThe example has these images embedded:\n\n'
"$demo/install/bin/fatbin" list --kernels "$demo/example/typed_launch"
echo
"$demo/example/typed_launch" || [ $? = 77 ]
