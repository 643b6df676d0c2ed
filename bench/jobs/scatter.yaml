# Adds n random numbers to random bins. Each worker has a copy of a few bins; to many, it posts.
parameters: {n: 16_777_216, bins: 16_777_216}
kernels:
  - name: deposit
    source: |
      void deposit(double x, Scatter<double, 1> bins) { bins(int64_t(x * bins.extent(0))).add(x); }
  - name: square
    source: void square(double x, Sum<double> total) { total.add(x * x); }
steps:
  - call: {array: x, function: uniform, args: 1, shape: $n}
  - zeros: {array: bins, shape: $bins}
  - launch: {kernel: deposit, args: [x, bins]}
  - zeros: {array: total}
  - launch: {kernel: square, args: [bins, total]}
  - read: total
