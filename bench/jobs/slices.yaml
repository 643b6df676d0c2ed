# A 5-point stencil that is written as shifted slices, on a square with sides of n.
parameters: {n: 4096, steps: 96}
kernels:
  - name: mean
    source: void mean(float a, float b, float c, float d, Out<float> y) { y = (a + b + c + d) / 4; }
steps:
  - call: {array: u, function: uniform, args: 1, shape: [$n, $n], dtype: float32}
  - view: {array: north, of: u, index: [":-2", 1:-1]}
  - view: {array: south, of: u, index: ["2:", 1:-1]}
  - view: {array: west, of: u, index: [1:-1, ":-2"]}
  - view: {array: east, of: u, index: [1:-1, "2:"]}
  - view: {array: inner, of: u, index: [1:-1, 1:-1]}
  - loop: {count: $steps, body: {launch: {kernel: mean, args: [north, south, west, east, inner]}}}
  - call: {array: total, function: sum, args: u}
  - read: total
