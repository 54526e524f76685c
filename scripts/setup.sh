#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu: system packages through apt, the rest below .deps/.
#
#   setup.sh demo   a compiler, CMake, the codecs, and a CUDA toolkit if there is none
#   setup.sh test   also the tools that the tests compare with and link with
#   setup.sh all    also the linters, emulators, cross compilers, a browser, older toolkits, and
#                   the tools that build the packages
#
# Further words are a command, which starts as soon as Fatbin can be built, while the rest installs.
# Afterwards, `source .deps/env` puts the chosen toolkit and tools on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
level=${1:-test}
deps=${FATBIN_DEPS:-$PWD/.deps}
mkdir -p "$deps"

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

apt_updated=
apt_install() {
  local missing=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ -n "$apt_updated" ] || as_root apt-get update -qq
  apt_updated=yes
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# For packages that only some releases have. The tests that need them skip, and say so.
apt_install_if_offered() {
  ! apt_install "$@" 2>/dev/null || return 0
  for package in "$@"; do
    apt_install "$package" || echo "setup: going on without $package" >&2
  done
}

# once FOLDER COMMAND...: runs the command unless an earlier run with the same words has finished.
once() {
  local folder=$deps/$1
  shift
  [ "$(cat "$folder/.installed" 2>/dev/null)" != "$*" ] || return 0
  echo "setup: installing $folder"
  rm -rf "$folder"
  "$1" "$folder" "${@:2}"
  echo "$*" >"$folder/.installed"
}

# Starts a command in the background. Its failure fails the script, which leaves nothing running.
started=()
trap wait EXIT
meanwhile() {
  "$@" &
  started+=($!)
}

pip() { "$deps/venv/bin/python" -m pip -q --disable-pip-version-check "$@"; }

python_environment() { /usr/bin/python3 -m venv "$1"; }

# Unpacks NVIDIA's wheels as a toolkit. They lack the links that CMake and nvcc look for.
cuda_wheels() {
  local folder=$1
  shift
  pip install --no-compile --target "$folder.wheels" "$@"
  mv "$folder.wheels/nvidia/cu13" "$folder"
  rm -rf "$folder.wheels"
  ln -s lib "$folder/lib64"
  for library in "$folder"/lib/*.so.*; do
    ln -sf "$(basename "$library")" "${library%%.so.*}.so"
  done
  [ ! -f "$folder/include/cuda.h" ] || driver_stub "$folder"
}

# Lets programs link against the driver where none is installed. Every call reports a stub library.
driver_stub() {
  mkdir -p "$1/lib/stubs"
  cc -E -P "$1/include/cuda.h" | grep -oE 'CUresult +cu[A-Za-z0-9_]+' | sort -u |
    sed -E 's/CUresult +(.*)/int \1(void) { return 34; }/' |
    cc -x c -shared -fPIC -Wl,-soname,libcuda.so.1 -o "$1/lib/stubs/libcuda.so" -
}

conda_packages() { micromamba create -q -y -p "$1" -c conda-forge "${@:2}"; }

at_least() { [ "$(printf '%s\n' "$1" "$2" | sort -V | head -n 1)" = "$2" ]; }

packages=(g++ make ninja-build cmake python3-venv libzstd-dev liblz4-dev libfmt-dev nlohmann-json3-dev
  libzip-dev libmbedtls-dev)
[ "$level" = demo ] || packages+=(libgtest-dev)
apt_install "${packages[@]}"
once venv python_environment
at_least "$(cmake --version | grep -oE '[0-9.]+' | head -n 1)" 3.25 || pip install cmake

# The demo runs with any recent toolkit. The tests compare bytes with those of CUDA 13.0.
nvcc=$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)
release=$("$nvcc" --version 2>/dev/null | grep -oP 'release \K[0-9.]+' || echo 0)
if [ "$release" = 13.0 ] || { [ "$level" = demo ] && at_least "$release" 12.8; }; then
  # The nvcc on the PATH may be a wrapper, so it is asked where it lives.
  toolkit=$(dirname "$("$nvcc" --dryrun -E -x cu none 2>&1 | sed -n 's/^#\$ _HERE_=//p')")
else
  once cuda-13.0 cuda_wheels 'cuda-toolkit[nvcc,nvvm,crt,cccl,cudart,nvrtc,nvjitlink,curand,cublas]==13.0.2'
  toolkit=$deps/cuda-13.0
fi
printf 'export FATBIN_DEPS=%q CUDAToolkit_ROOT=%q PATH=%q:$PATH\n' \
  "$deps" "$toolkit" "$deps/venv/bin:$toolkit/bin" >"$deps/env"
# The NVRTC of the wheels finds its builtins library only through the loader's path.
if [ "$toolkit" = "$deps/cuda-13.0" ]; then
  printf 'export LD_LIBRARY_PATH=%q${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\n' "$toolkit/lib" >>"$deps/env"
fi

test_python() {
  pip install pytest==8.4.2 pytest-xdist==3.8.0 execnet==2.1.1
  pip install meson==1.13.1
  once nvfatbin-13.0 cuda_wheels nvidia-nvfatbin==13.0.85
  [ "$level" = all ] || return 0
  pip install clang-format==21.1.8 clang-tidy==23.1.7 gersemi==0.29.2 ruff==0.14.0 mypy==1.18.2 \
    build==1.6.1 auditwheel==6.8.2
  once cmake-newest python_environment
  "$deps/cmake-newest/bin/python" -m pip -q --disable-pip-version-check install cmake==4.5.1
}

older_toolkits() {
  if ! command -v micromamba >/dev/null; then
    echo "setup: the older toolkits come from conda-forge; install micromamba and run this again" >&2
    exit 1
  fi
  for version in 12.4 12.9; do
    once "cuda-$version" conda_packages "cuda-version=$version" cuda-nvcc-tools cuda-nvcc-impl \
      cuda-cudart-dev cuda-driver-dev cuda-nvrtc-dev
  done
  once cuda-12.0 conda_packages cuda-version=12.0 cuda-nvcc-tools
  once tileiras-13.2 conda_packages cuda-version=13.2 cuda-tileiras cuda-nvcc-tools
  once windows conda_packages --platform win-64 --no-deps zstd lz4-c
  once portable conda_packages gxx_impl_linux-64=12 sysroot_linux-64=2.28
  once packaging conda_packages rattler-build=0.63 fmt=11.2.0 patchelf
  once sccache conda_packages sccache
}

# Copies of the releases in tool/dependencies/releases.cmake, so that the tests need not fetch them.
# Debian 13 has these releases. Some are its own archives, with other hashes, so all are unpacked too.
debian_sources() (
  mkdir -p "$1/lists/partial"
  cd "$1"
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $debian trixie main" >sources.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/lists" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source --download-only --tar-only "${@:2}"
  for package in "${@:2}"; do
    mkdir "$package"
    tar -xf "$package"_*.orig.tar.*[z2] -C "$package" --strip-components=1
  done
)

[ $# -lt 2 ] || meanwhile "${@:2}"
if [ "$level" != demo ]; then
  meanwhile test_python
  meanwhile once cuda-newest cuda_wheels \
    'cuda-toolkit[nvcc,cccl,cudart,nvrtc,nvjitlink,nvfatbin,cuobjdump,tileiras]==13.5.0' 'nvidia-cuda-nvdisasm==13.5.*'
  packages=(git clang lld ccache time dpkg-dev file elfutils patchelf gdb)
  packages+=(bash-completion zsh mandoc groff-base)
  if [ "$level" = all ]; then
    meanwhile older_toolkits
    packages+=(qemu-user g++-aarch64-linux-gnu g++-mingw-w64-x86-64-posix wine wine64 libclang-rt-dev)
    packages+=(fonts-dejavu-core python3-dev xz-utils bzip2)
  fi
  # apt stays in the foreground, where sudo can ask for a password.
  apt_install "${packages[@]}"
  command -v ld.gold >/dev/null || apt_install_if_offered binutils-gold
  apt_install_if_offered mold sccache clang{,-tools}-{19,22} clangd-22 llvm-{14,19,22}
  [ "$level" != all ] || apt_install_if_offered chromium
  debian=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed 1q || true)
  if [ "$level" = all ] && [ -n "$debian" ]; then
    once sources debian_sources libzip libzstd lz4 mbedtls nlohmann-json3 zlib
  fi
fi
for job in "${started[@]}"; do
  wait "$job"
done
