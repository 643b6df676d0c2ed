# A seismic shot into a cube of rock, heard by a line of receivers that passes through the source:
#   gridloom run job.yaml -n 2 && python draw.py shot.h5
parameters:
  points: 128  # along an edge
  border: 20   # the sponge's thickness, and the depth of the source and the receivers
  source: 64   # its y and x
  steps: 600
  output: shot.h5

kernels:
  - {name: model, file: wave.cc}
  - {name: advance, file: wave.cc}
  - {name: emit, file: wave.cc}

steps:
  - zeros: {array: courant_squared, shape: [$points, $points, $points], dtype: float32}
  - zeros: {array: damping, like: courant_squared}
  - zeros: {array: old, like: courant_squared}
  - zeros: {array: pressure, like: courant_squared}
  - zeros: {array: traces, shape: [$steps, $points], dtype: float32, placement: {split: [1]}}
  - launch: {kernel: model, args: [courant_squared, damping, $border]}
  - loop:
      count: $steps
      step: t
      state:
        - {array: other, initial: old, next: p}
        - {array: p, initial: pressure, next: other}
      body:
        - launch: {kernel: advance, args: [p, other, courant_squared, damping]}
        - view: {array: source, of: other, index: [$border, $source, $source]}
        - launch: {kernel: emit, args: [source, t]}
        - view: {array: receivers, of: other, index: [$border, $source, :]}
        - call: {function: put, args: [traces, receivers, t], axes: [0]}
  - view: {array: section, of: p, index: [:, $source, :]}
  - save: {array: section, path: $output, dataset: section}
  - save: {array: traces, path: $output, dataset: traces}
