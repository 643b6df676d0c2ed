parameters: {n: 300}
steps:
  - zeros: {array: u, dtype: float32, shape: [$n, $n]}
  - call: {array: at, function: integers, args: [1, 0, 9], shape: 4}
  - view: {array: left, of: u, index: [..., ":-1"]}
  - view: {array: right, of: u, index: [..., 1:]}
  - loop:
      count: 9
      step: i
      body:
        - call: {array: t, function: multiply, args: [right, i]}
        - call: {array: w, function: where, args: [t, left, 0.5]}
        - call: {function: add, args: [left, w], in_place: true}
        - free: w
        - call: {array: s, function: sum, args: t}
  - call: {array: wide, function: broadcast_to, args: u, shape: [2, $n, $n]}
  - call: {function: put, args: [u, 1, at, at], axes: 0}
  - call: {array: some, function: take, args: [wide, at, at], axes: 1}
  - read: some
