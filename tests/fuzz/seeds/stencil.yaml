kernels:
  - name: a
    source: |
      void a(Near<double, 1, 1> u, double& v, double k) { v = k * (u(-1, 0) + u(0, 1)); }
  - {name: b, source: "void b(double x, Index<2> i, Sum<double> s) { s.add(x + i[0]); }"}
steps:
  - zeros: {array: x, shape: [40, 30], placement: {split: [0, 1]}}
  - zeros: {array: y, shape: [40, 30], like: x}
  - zeros: {array: s}
  - view: {array: v, of: x, index: [1:-1, ::-2], axes: [1, 0]}
  - launch: {kernel: a, args: [{array: v, mode: [wrap, edge]}, v, 0.5], over: {slices: [1:, ::2]}}
  - tune: {fusion: auto, depth: 2}
  - loop:
      count: 1_000
      step: k
      state: [{array: p, initial: x, next: q}, {array: q, initial: y, next: p}]
      body:
        - launch: {kernel: a, args: [{array: p, mode: constant, value: 1}, q, 1e-3]}
        - launch: {kernel: b, args: [q, s]}
  - save: {array: p, path: p.npy}
  - load: {array: z, path: p.npy}
  - publish: {array: z, name: z}
  - attach: {array: z, name: z, placement: replicated}
  - locate: z
  - read: s
  - free: x
