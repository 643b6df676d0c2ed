# Lets a plate cool. It needs plate.npy, a 2-d float32 array, beside this file:
#   gridloom run job.yaml -n 2
kernels:
  - name: heat
    file: heat.cc

steps:
  - load: {array: u, path: plate.npy}
  - loop:
      count: 2000
      body:
        - launch: {kernel: heat, args: [u, u, 0.2]}
  - call: {array: max, function: max, args: u}
  - call: {array: sum, function: sum, args: u}
  - read: max
  - read: sum
  - save: {array: u, path: result.npy}
