functions:
  - {name: f, source: "bool f(long a, long b) { return a < b; }"}
steps:
  - call: {array: i, function: iota, args: [-5, 1], shape: 24}
  - call: {array: x, function: reshape, args: i, shape: [2, 3, -1]}
  - call: {array: y, function: sum, args: [x, 1], axes: [0, 2], keepdims: true}
  - call: {array: y, function: scan, args: x, axes: 1, exclusive: true, op: max}
  - call: {array: y, function: sort, args: x, axes: -1, op: f, descending: true}
  - call: {array: y, function: argmin, args: x, axes: 0}
  - call: {array: y, function: take, args: [x, i], axes: 1}
  - call: {array: y, function: bincount, args: i, shape: 9}
  - call: {array: y, function: histogram, args: [x, i]}
  - call: {array: m, function: copy, args: x, dtype: float64, placement: {split: 1}}
  - view: {array: t, of: m, index: [0, ..., {new_axis: {}}]}
  - view: {array: t, of: m, index: 0, axes: [1, 0]}
  - call: {array: y, function: matmul, args: [m, t]}
  - call: {function: fill, args: [t, 2.5]}
