# Everything that builds, tests and runs Gridloom, for a cluster where you are not root.
# docs/deployment.md has the commands.
name: gridloom
channels: [conda-forge, nodefaults]
dependencies:
  # The GPUs' driver must support this major version.
  - cuda-version=12
  - cuda-cudart-static
  - cuda-nvcc
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - nccl
  - openmpi=5
  - ucx

  # CPU workers also need the compiler at run time.
  - c-compiler
  - cxx-compiler
  - ccache
  - cmake>=3.25
  - ninja
  - pkg-config

  - cereal
  - cli11
  - fmt
  - gmock
  - hdf5=*=nompi*
  - libboost-devel>=1.81
  - libgrpc
  - libhwy
  - nlohmann_json
  - openblas
  - openssl
  - prometheus-cpp
  - spdlog>=1.15
  - sqlitecpp
  - xxhash
  - yaml-cpp
  - zlib

  - pip
  - python=3.12
variables:
  GRIDLOOM_NO_APT: "1"
