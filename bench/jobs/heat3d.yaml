# A 7-point stencil on a cube with sides of n.
parameters: {n: 256, steps: 96}
kernels:
  - name: heat
    source: |
      void heat(Near<double, 1, 1, 1> u, double& next) {
        next = u(0, 0, 0) + 0.1 * (u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) +
                                   u(0, 0, -1) + u(0, 0, 1) - 6 * u(0, 0, 0));
      }
steps:
  - call: {array: u, function: uniform, args: 1, shape: [$n, $n, $n]}
  - loop: {count: $steps, body: {launch: {kernel: heat, args: [u, u]}}}
  - call: {array: total, function: sum, args: u}
  - read: total
