# For rattler-build. docs/installing.md has the command.
package:
  name: fatbin
  version: 0.3.0

source:
  path: ../..

build:
  number: 0
  script:
    - cmake -S . -B build-conda -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF -DFATBIN_FETCH=NONE
    - cmake --build build-conda --parallel $CPU_COUNT
    - cmake --install build-conda --prefix $PREFIX --strip

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
  host:
    - fmt
    - libzip
    - lz4-c
    - mbedtls 3.*
    - nlohmann_json
    - zstd
  run:
    # SOLID links this into users' programs, which then need no zstd where they run.
    - zstd-static
  ignore_run_exports:
    from_package:
      # Only its headers are used.
      - fmt

tests:
  - package_contents:
      bin: [fatbin]
      lib: [fatbin_nvfatbin]
      files: [share/cmake/Fatbin/FatbinConfig.cmake]
  - files:
      source: [examples/solid/]
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ compiler('cxx') }}
        - cmake
        - cuda-cudart-dev
        - cuda-driver-dev
        - cuda-nvcc
        - cuda-version 12.9.*
        - ninja
    script:
      - cmake -S examples/solid -B example -G Ninja
      - cmake --build example
      - fatbin check example/solid --gpu 80,90
      - cmake -E tar cf example.whl --format=zip example/solid
      - fatbin list example.whl

about:
  summary: Build, embed, shrink and inspect CUDA device code
  license: MIT
  license_file: LICENSE
