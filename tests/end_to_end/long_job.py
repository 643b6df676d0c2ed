"""A job whose results show any step that is lost or repeated. It replaces its own input."""

import numpy as np

# Each loop has states of another kind: swapped and updated in place, replaced, a view, unchanged.
JOB = """
kernels:
  - name: wave
    source: |
      void wave(Near<double, 1, 1> u, double& old, Random rng, int64_t step) {
        old = 1.6 * u(0, 0) - old + 0.1 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1))
              + rng.uniform<double>() + step % 3;
      }
  - {name: mix, source: "void mix(uint64_t& x, int64_t k) { x = x * 6364136223846793005u + k; }"}
  - {name: over, source: "void over(int64_t k, int64_t n, Out<bool> b) { b = k >= n; }"}
steps:
  - load: {array: a, path: in.npy}
  - call: {array: b, function: copy, args: a, placement: {split: 0}}
  - call: {array: before, function: sum, args: a}
  - read: before
  - loop:
      count: STEPS
      step: k
      state: [{array: old, initial: a, next: new}, {array: new, initial: b, next: old}]
      body: {launch: {kernel: wave, args: [new, old, 7, k]}}
  - zeros: {array: grid, dtype: uint64, shape: [40, 30], placement: {weights: WEIGHTS}}
  - view: {array: part, of: grid, index: [::-2, 3:], axes: [1, 0]}
  - view: {array: rest, of: grid, index: ::2}
  - free: grid
  - zeros: {array: x, dtype: uint64, shape: [27, 20]}
  - zeros: {array: z, dtype: uint64, shape: 5}
  - loop:
      count: 1e15
      step: k
      state:
        - {array: p, initial: part, next: x}
        - {array: x, initial: x, next: p}
        - {array: z, initial: z, next: w}
        - {array: rest, initial: rest}
      body:
        - call: {array: w, function: copy, args: z}
        - launch: {kernel: mix, args: [w, k]}
        - launch: {kernel: mix, args: [p, k]}
        - loop: {count: 2, step: j, body: {launch: {kernel: mix, args: [rest, j]}}}
        - zeros: {array: done, dtype: bool}
        - launch: {kernel: over, args: [k, STEPS, done]}
        - until: done
  - save: {array: new, path: in.npy}
""" + "".join(f"  - read: {name}\n" for name in ["a", "b", "old", "part", "rest", "p", "x", "z"])


def job_for(ranks, steps):
    return JOB.replace("STEPS", str(steps)).replace("WEIGHTS", str(list(range(1, ranks + 1))))


def write_input(cli):
    np.save(cli.folder / "in.npy", np.random.default_rng(0).random((50, 70)))


def reference(cli, steps, device="cpu"):
    """An undisturbed run's reads and file."""
    write_input(cli)
    values = cli.values("run", cli.job(job_for(1, steps)), "--device", device)
    result = np.load(cli.folder / "in.npy")
    write_input(cli)
    return values, result.tobytes()


def outcome(cli, job):
    return cli.values("wait", job), np.load(cli.folder / "in.npy").tobytes()
