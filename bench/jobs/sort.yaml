# Sorts n random numbers. The result changes if any is out of place.
parameters: {n: 16_777_216}
kernels:
  - name: weigh
    source: void weigh(Index<1> i, double x, Sum<double> total) { total.add(x * (i[0] % 1009)); }
steps:
  - call: {array: x, function: uniform, args: 1, shape: $n}
  - call: {array: sorted, function: sort, args: x}
  - zeros: {array: total}
  - launch: {kernel: weigh, args: [sorted, total]}
  - read: total
