#!/usr/bin/env bash
# Builds the sdist, and from it the wheel, the TGZ and the .deb, into dist/ or the given folder.
# They run on glibc 2.28 and need no other library, since all is compiled against that glibc and
# linked statically. Needs `setup.sh all`. CMAKE_ARGS may name local copies of the libraries.
set -euo pipefail
dist=$(realpath -m "${1:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."
source "${FATBIN_DEPS:-.deps}/env"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m build --sdist --outdir "$work/packages"
mkdir "$work/source"
tar -xf "$work"/packages/*.tar.gz -C "$work/source" --strip-components=1

toolchain=$FATBIN_DEPS/portable/bin/$(uname -m)-conda-linux-gnu
# This compiler's own specs would write its folder into each program's search path.
"$toolchain-gcc" -dumpspecs >"$work/specs"
CC=$toolchain-gcc CXX=$toolchain-g++ LDFLAGS="-specs=$work/specs -static-libstdc++ -static-libgcc" \
  python3 -m build --wheel --outdir "$work" "$work/source" \
  -C build-dir="$work/build" -C cmake.define.FATBIN_FETCH=ALL
PATH=$FATBIN_DEPS/packaging/bin:$PATH auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat -w "$work/packages" "$work"/*.whl
cpack --config "$work/build/CPackConfig.cmake" -G 'TGZ;DEB' -B "$work/packages" \
  -D CPACK_DEBIAN_PACKAGE_SHLIBDEPS=OFF -D 'CPACK_DEBIAN_PACKAGE_DEPENDS=libc6 (>= 2.28)'

mkdir -p "$dist"
mv -v "$work"/packages/fatbin* "$dist"
