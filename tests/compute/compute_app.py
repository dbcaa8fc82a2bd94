"""An app on the compute API. It is a process of its own, since a Vulkan driver is chosen by the environment.

    compute_app.py LIBRARY DEVICE SCENARIO [ARGUMENT...]

The properties carry a bound on the error beside each of NumPy's results, which are in double precision.
"""

import json
import math
import sys

import numpy as np
from compute_abi import BINARY_OPS, POST_OPS, TYPES, Compute, ComputeError, Tensor

EPSILON = 2.0**-23
TINY = 2.0**-120  # Subnormal floats may be flushed.
ERFC = np.vectorize(math.erfc, otypes=[float])


def post_op(name, a, b, x):
    """The result, and a bound on the function's slope."""
    sigmoid = 1 / (1 + np.exp(-x))
    return {
        "relu": lambda: (np.maximum(x, 0), 1),
        "gelu": lambda: (x * ERFC(-x / math.sqrt(2)) / 2, 1.13),
        "silu": lambda: (x * sigmoid, 1.1),
        "sigmoid": lambda: (sigmoid, 0.25),
        "tanh": lambda: (np.tanh(x), 1),
        "affine": lambda: (a * x + b, abs(a)),
        "clamp": lambda: (np.clip(x, a, b), 1),
    }[name]()


def after(post_ops, x, error):
    for name, a, b in post_ops:
        result, slope = post_op(name, a, b, x)
        x, error = result, slope * (error + EPSILON * abs(x)) + 8 * EPSILON * abs(result)
    return x, error


class Properties:
    def __init__(self, compute, seed):
        self.compute = compute
        self.random = np.random.default_rng(seed)
        self.seen = dict.fromkeys(["in place", "same inputs", "empty", "odd halves", "missing dimensions"], 0)
        self.elements = self.telling = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def size(self, choices):
        return 0 if self.chance(0.02) else self.pick(choices)

    def shape(self, rank, choices=(1, 2, 3, 4, 5, 7, 8, 33, 150), most=30_000):
        while True:
            shape = tuple(self.size(choices) for _ in range(rank))
            if math.prod(shape) <= most:
                return shape

    def part_of(self, shape):
        """A shape that broadcasts to this one."""
        if self.chance(0.3):
            return shape
        kept = shape[self.random.integers(len(shape) + 1) :] if self.chance(0.4) else shape
        return tuple(1 if self.chance(0.4) else size for size in kept)

    def tensor(self, shape, scale=1.0, offset=0.0):
        values = np.asarray(self.random.standard_normal(shape) * scale + offset).astype(self.pick(TYPES))
        return Tensor(self.compute, values, wrapped=self.chance(0.5))

    def post_ops(self):
        names = [self.pick(POST_OPS) for _ in range(self.pick([0, 0, 1, 1, 2, 4]))]
        return [(name, self.pick([-1.5, -0.25, 0.5]), self.pick([0.75, 2.0])) for name in names]

    def check(self, what, inputs, expected, error, call):
        inputs = [tensor for tensor in inputs if tensor]
        fitting = [tensor for tensor in inputs if tensor.start.shape == expected.shape]
        out = self.pick(fitting) if fitting and self.chance(0.5) else self.tensor(expected.shape)
        what = f"{what} of {[(str(each.start.dtype), each.start.shape) for each in inputs]} into {out.start.dtype}"
        call(out)

        # Rounding is monotonic, so the result lies between the roundings of the bound's ends.
        actual = out.read()
        low, high = (np.asarray(expected + sign * (error + TINY)).astype(actual.dtype) for sign in (-1, 1))
        right = np.where(np.isfinite(expected), (low <= actual) & (actual <= high), ~np.isfinite(actual))
        assert right.all(), f"{what}: {actual[~right][:4]} for {np.asarray(expected)[~right][:4]}"
        for tensor in inputs:
            assert tensor is out or np.array_equal(tensor.read(), tensor.start), f"{what} changed an input"

        self.elements += np.count_nonzero(expected)
        self.telling += np.count_nonzero((low > 0) | (high < 0))
        self.seen["in place"] += out in inputs
        self.seen["same inputs"] += len(set(inputs)) < len(inputs)
        self.seen["empty"] += any(tensor.start.size == 0 for tensor in inputs)
        self.seen["odd halves"] += actual.nbytes % 4 == 2
        self.seen["missing dimensions"] += any(tensor.start.ndim < actual.ndim for tensor in inputs)
        self.compute.free_tensors()

    def binary(self):
        shape = self.shape(self.random.integers(6))
        a = self.tensor(self.part_of(shape))
        b = a if self.chance(0.1) else self.tensor(self.part_of(shape))
        op, post_ops = self.pick(BINARY_OPS), self.post_ops()
        joined = getattr(np, op)(exact(a), exact(b))
        if not np.isfinite(joined).all():
            post_ops = []
        expected, error = after(post_ops, joined, 3 * EPSILON * abs(joined))  # Vulkan divides to 2.5 units.
        self.check(
            f"{op} {post_ops}", [a, b], expected, error, lambda out: self.compute.binary(op, a, b, out, post_ops)
        )

    def matmul(self):
        rows, depth, columns = self.shape(3, (1, 2, 3, 5, 16, 31, 65, 130), most=300_000)
        if self.chance(0.25):
            rows = depth = columns = min(rows, 65)
        batch = self.shape(self.random.integers(4), (1, 2, 3), most=2 if rows * depth * columns > 10_000 else 27)
        flags, post_ops = self.random.integers(4), self.post_ops()
        a = self.tensor(self.part_of(batch) + ((depth, rows) if flags & 1 else (rows, depth)))
        same = rows == depth == columns and self.chance(0.5)
        b = a if same else self.tensor(self.part_of(batch) + ((columns, depth) if flags & 2 else (depth, columns)))
        x, y = (exact(each).swapaxes(-1, -2) if flags & bit else exact(each) for each, bit in ((a, 1), (b, 2)))
        expected, error = after(post_ops, x @ y, (math.sqrt(depth) + 1) * EPSILON * (abs(x) @ abs(y)))
        self.check(
            f"matmul {flags} {post_ops}",
            [a, b],
            expected,
            error,
            lambda out: self.compute.matmul(a, b, out, flags, post_ops),
        )

    def rows(self):
        return self.shape(self.random.integers(4), (1, 2, 3, 5), most=20) + (self.size((1, 3, 16, 33, 150, 2049)),)

    def softmax(self):
        tensor = self.tensor(self.rows(), scale=2, offset=self.pick([0, 1000]))
        x = exact(tensor)
        below = x - x.max(axis=-1, keepdims=True, initial=-np.inf)
        expected = np.exp(below) / np.exp(below).sum(axis=-1, keepdims=True)
        error = (16 + abs(below)) * EPSILON * expected
        self.check("softmax", [tensor], expected, error, lambda out: self.compute.softmax(tensor, out))

    def norm(self):
        name, epsilon, shape = self.pick(["layer_norm", "rms_norm"]), self.pick([2.0**-17, 0.5]), self.rows()
        tensor = self.tensor(shape, offset=self.pick([0, 100]))
        gains, bias = (self.tensor(self.part_of(shape)) if self.chance(0.6) else None for _ in range(2))
        bias = gains if self.chance(0.1) else bias
        x, columns = exact(tensor), max(shape[-1], 1)
        mean = x.sum(axis=-1, keepdims=True) / columns if name == "layer_norm" else 0
        root = np.sqrt(((x - mean) ** 2).sum(axis=-1, keepdims=True) / columns + epsilon)
        expected = (x - mean) / root
        error = EPSILON * (abs(mean) / root + 8 * (abs(expected) + 1))
        if gains:
            expected, error = expected * exact(gains), error * abs(exact(gains))
        if bias:
            expected = expected + exact(bias)
        self.check(
            name,
            [tensor, gains, bias],
            expected,
            error + EPSILON * abs(expected),
            lambda out: self.compute.norm(name, tensor, gains, bias, epsilon, out),
        )


def exact(tensor):
    return tensor.start.astype(float)


def properties(library, device, seed, rounds):
    with Compute(library, device) as compute, np.errstate(all="ignore"):
        cases = Properties(compute, int(seed))
        for _ in range(int(rounds)):
            for case in (cases.binary, cases.binary, cases.binary, cases.matmul, cases.softmax, cases.norm):
                case()
    return {"seen": cases.seen, "telling": cases.telling / cases.elements}


def doubling(library, device, mode, home, elements):
    """Doubles a tensor of ones in place three times, each time repeating a call that fails."""
    done, errors = 0, []
    with Compute(library, device, strict=mode == "strict") as compute:
        x = Tensor(compute, np.ones(int(elements), np.float32), wrapped=home == "wrapped")
        two = Tensor(compute, np.array(2, np.float16), wrapped=True)
        while done < 3 and len(errors) < 2:
            try:
                compute.binary("multiply", x, two, x)
                done += 1
            except ComputeError as error:
                errors.append(str(error))
        return {"done": done, "values": np.unique(x.read()).tolist(), "errors": errors, "fallbacks": compute.fallbacks}


if __name__ == "__main__":
    library, device, scenario, *arguments = sys.argv[1:]
    try:
        print(json.dumps({"properties": properties, "doubling": doubling}[scenario](library, device, *arguments)))
    except ComputeError as error:
        print(json.dumps({"error": str(error)}))
