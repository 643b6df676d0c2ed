"""Generates loop bodies, each with the same steps in NumPy."""

import numpy as np
from support import CPP_TYPES

import gridloom as gl

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]
SHAPES = [(4099,), (301, 131), (67, 533), (75, 29, 70)]
# What keeps a kernel from being fused, or from running on values that are not real.
HAZARDS = [
    "assert(i[0] >= 0 && v == v);",
    'if (i[0] < 0) printf("never\\n");',
    "v = v + T(7 / (int(v != v) + 1) - 7);",
    "for (int n = int(v != v) + i[0] % 3; n != 0; --n) v = v + T(n < 0);",
]


class Program:
    """Steps over three fields, a read-only fourth, a number in an array, and a result."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.shape = SHAPES[seed % len(SHAPES)]
        self.axes = len(self.shape)
        self.dtype = np.dtype(rng.choice(["float32", "float64", "uint32"]))
        self.modes = [str(mode) for mode in rng.choice(MODES, self.axes)]
        kinds = [self.stencil, self.stencil, self.shifted, self.pointwise, self.by_temporary]
        self.steps = [self.stencil(), *(rng.choice(kinds)() for _ in range(rng.integers(3)))]
        if rng.random() < 0.25:
            self.steps.append(self.pointwise(str(rng.choice(HAZARDS))))
        self.rotation = int(rng.integers(3))

    def start(self):
        rng = np.random.default_rng(1)
        shapes = [self.shape] * 4 + [(), ()]
        return [np.asarray(rng.random(shape) * 9).astype(self.dtype) for shape in shapes]

    def advance(self, arrays, step, on_gridloom):
        for launch, reference in self.steps:
            (launch if on_gridloom else reference)(arrays, step)
        fields = arrays[:3]
        return [*fields[self.rotation :], *fields[: self.rotation], *arrays[3:]]

    def kernel(self, parameters, body):
        return gl.Kernel(
            f"using T = {CPP_TYPES[self.dtype.name]};\nvoid f({parameters}) {{ {body} }}", "f"
        )

    def weight(self):
        return self.dtype.type(0.2 if self.dtype.kind == "f" else self.rng.integers(1, 9))

    def over(self):
        if self.rng.random() < 0.7:
            return None
        return tuple(
            slice(int(self.rng.integers(3)), -int(self.rng.integers(1, 9))) for _ in self.shape
        )

    def offsets(self, radius):
        offsets = self.rng.integers(-radius, radius + 1, (4, self.axes))
        if self.rng.random() < 0.5:  # a star
            offsets *= np.eye(self.axes, dtype=int)[self.rng.integers(self.axes, size=4)]
        return offsets.tolist()

    def stencil(self):
        radius = int(self.rng.choice([1, 1, 2, 4] if self.axes < 3 else [1, 1, 2]))
        offsets, weight, over = self.offsets(radius), self.weight(), self.over()
        source, target = self.rng.integers(3, size=2)
        keeps = self.rng.random() < 0.5
        taps = " + ".join(f"u({', '.join(map(str, offset))})" for offset in offsets)
        kernel = self.kernel(
            f"Near<T{f', {radius}' * self.axes}> u, T& y, T w", f"y = w * ({taps}{' + y' * keeps});"
        )

        def reference(arrays, step):
            padded = arrays[source]
            for axis, mode in enumerate(self.modes):
                widths = [(radius, radius) if a == axis else (0, 0) for a in range(self.axes)]
                padded = np.pad(
                    padded, widths, mode, **({"constant_values": 2} if mode == "constant" else {})
                )
            first, *rest = (
                padded[
                    tuple(
                        slice(radius + d, radius + d + n)
                        for d, n in zip(offset, self.shape, strict=True)
                    )
                ]
                for offset in offsets
            )
            total = sum([*rest, *[arrays[target]] * keeps], first)
            arrays[target][over or ...] = (weight * total)[over or ...]

        return lambda a, step: kernel(
            gl.padded(a[source], self.modes, 2), a[target], weight, over=over
        ), reference

    def view(self, offset):
        return tuple(slice(2 + d, n - 2 + d) for d, n in zip(offset, self.shape, strict=True))

    def shifted(self, by_temporary=False):
        left, right, *_ = (self.view(offset) for offset in self.offsets(2))
        inner, weight = self.view([0] * self.axes), self.weight()
        source, target = self.rng.integers(3, size=2)
        kernel = self.kernel("T a, const T& b, Out<T> y, T w", "y = w * (a + b);")

        def launch(arrays, step):
            result = arrays[target][inner]
            made = gl.zeros_like(result) if by_temporary else result
            kernel(arrays[source][left], arrays[source][right], made, weight)
            if by_temporary:
                result[...] = made

        def reference(arrays, step):
            arrays[target][inner] = weight * (arrays[source][left] + arrays[source][right])

        return launch, reference

    def by_temporary(self):
        return self.shifted(by_temporary=True)

    def pointwise(self, hazard=""):
        source, target = self.rng.integers(3, size=2)
        weight, over, accumulates = self.weight(), self.over(), self.rng.random() < 0.2
        kernel = self.kernel(
            f"Index<{self.axes}> i, T& y, T x, T c, T k, int64_t step, T w"
            + ", Max<T> most" * accumulates,
            f"T v = w * (y + x) + c * k + T((i[0] + i[{self.axes - 1}] + step) % 5);"
            + f" {hazard} y = v;"
            + " most.add(v);" * accumulates,
        )

        def launch(a, step):
            kernel(a[target], a[source], a[3], a[4], step, weight, *[a[5]] * accumulates, over=over)

        def reference(a, step):
            index = np.indices(self.shape, sparse=True)
            wave = ((index[0] + index[-1] + step) % 5).astype(self.dtype)
            result = (weight * (a[target] + a[source]) + a[3] * a[4] + wave)[over or ...]
            a[target][over or ...] = result
            if accumulates:
                a[5][...] = result.max()

        return launch, reference
