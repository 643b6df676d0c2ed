# Everything that builds, tests and runs Gridloom, for a cluster where you are not root.
# docs/deployment.md has the commands.
name: gridloom
channels: [conda-forge, nodefaults]
dependencies:
  # The toolkit comes from deploy/install-cuda: conda-forge's nvcc 13.3 refuses GCC 16.
  - cuda-version=13
  - nccl
  - openmpi=5
  - ucx

  # CPU workers also need the compiler at run time.
  - gxx=16
  - sysroot_linux-64=2.34
  - ccache
  - cmake>=4.4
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
  - python=3.14  # h5py has no wheel for 3.15
variables:
  GRIDLOOM_NO_APT: "1"
