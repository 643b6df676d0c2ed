kernels:
  - name: c
    source: |
      void c(Row<const double> r, Whole<double, 2> w, Random g, Scatter<double, 1> h) {
        h(0).add(r[0] + w(0, 0) + g.uniform<double>());
      }
  - name: d
    source: void d(Group<1> g, Shared<int> s, Out<double> y) { y = g.local(); }
steps:
  - zeros: {array: x, shape: [20, 6]}
  - zeros: {array: h, shape: 900}
  - zeros: {array: i, shape: [20, 3], dtype: int64}
  - launch: {kernel: c, args: [x, {array: x, box: [{follows: 0, low: -1, high: 1, scale: 2, divisor: 3}, 2:5]}, 7, h]}
  - launch: {kernel: c, args: [x, {array: x, index: i}, 0x1F, h], over: {shape: 10}}
  - zeros: {array: e, dtype: bool}
  - loop: {count: 9, body: [launch: {kernel: d, args: [[32], 4, h]}, until: e]}
