"""The NAS Parallel Benchmarks' CG: an eigenvalue of a sparse matrix, by inverse iteration."""

from __future__ import annotations

import argparse
import functools
import sys

from nas_matrix import CLASSES, Problem, make_matrix

import gridloom as gl

CG_STEPS = 25


def find_zeta(
    problem: Problem, values: gl.Array, columns: gl.Array, lengths: gl.Array
) -> tuple[float, float]:
    """The eigenvalue's estimate, and the norm of the last solve's residual."""

    times_matrix = functools.partial(gl.sparse_matvec, values, columns, lengths)

    def cg_step(z: gl.Array, r: gl.Array, p: gl.Array, rr: gl.Array) -> tuple[gl.Array, ...]:
        q = times_matrix(p)
        alpha = rr / gl.sum(p * q)
        z, r = z + alpha * p, r - alpha * q
        next_rr = gl.sum(r * r)
        return z, r, r + next_rr / rr * p, next_rr

    def iterate(x: gl.Array, *_: gl.Array) -> tuple[gl.Array, ...]:
        z, *_rest = gl.repeat(CG_STEPS, cg_step, gl.zeros_like(x), x, x, gl.sum(x * x))
        residual = gl.sqrt(gl.sum((x - times_matrix(z)) ** 2))
        return z / gl.sqrt(gl.sum(z * z)), problem.shift + 1 / gl.sum(x * z), residual

    start = gl.ones(problem.rows), gl.zeros(()), gl.zeros(())
    _, zeta, residual = gl.repeat(problem.iterations, iterate, *start)
    return float(zeta), float(residual)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", nargs="?", default="A", choices=CLASSES, help="the class")
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()
    problem = CLASSES[options.size]

    with gl.local(options.ranks):
        matrix = (gl.asarray(part, split=0) for part in make_matrix(problem))
        zeta, residual = find_zeta(problem, *matrix)

    error = abs(zeta / problem.published_zeta - 1)
    print(f"zeta {zeta}, off the published one by {error:.0e}; residual {residual:.1e}")
    sys.exit(not error <= 1e-10)


if __name__ == "__main__":
    main()
