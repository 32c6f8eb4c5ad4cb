"""Holds each operator and library call to the values and types that Python and NumPy give."""

import numpy as np
from hogpen._compiler.states import State

from tests.command import main
from tests.compiler.harness import CompilerTest, compiler_for

OPERANDS = """
i, j = int(rng.integers(-9, 10)), int(rng.integers(1, 4))
x, y = rng.uniform(-3, 3), rng.uniform(1, 2)
v, n, m = rng.normal(size=5), rng.integers(-4, 5, 6), rng.integers(0, 9, (3, 4))
f, u, g = v.astype(np.float32), m.astype(np.uint8), rng.normal(size=(3, 3))
"""
NUMBERS = """
i // j; i % -j; -i // -2; i ** j; j ** -1; i / j; i << j; i >> j; i & 5 | j ^ 3; ~i; abs(i); x // y
x % -y; y ** x; x ** 2; -x; (i > 0) + (x > 0); (i > 0) & (x > 0); 0 < i <= 5; i and x or 7.5; int(x)
float(i); bool(i); round(x); round(x, 2); round(i / 8, 2); round(i * 7, -1); divmod(i, j); pow(y, 3)
f[0] * 2; f[0] * x; f[0] * v[0]; f[0] + n[0]; u[0, 0] + 3; u[0, 0] / 2; n[0] // j; f[0] > x
~(f[0] > 0); min(f[0], x) * 3; max(i, j, 2); max(f[1], 0.1) - y; np.float32(x); np.int8(i)
np.sqrt(y); np.sin(f[0]); math.floor(x); math.ceil(x); math.atan2(x, y); math.hypot(x, y, i)
math.log(y, 2); math.exp(x); math.erf(x); math.copysign(1, x); math.radians(x)
math.isclose(x, y, abs_tol=1); math.gcd(i, 6)
"""
INDEXING = """
v[i % 5]; v[-j]; v[j:]; v[:-j]; v[i:j]; v[::-1]; v[j::2]; v[4:j:-2]; v[i : i + 2]; v[::2][1]
m[j - 1]; m[:, j]; m[1, ::-1]; m[..., None]; m[None, 1:, j:]; m[j - 1][j]; m[(j - 1, 2)]; m.T[j]
v[v > 0]; m[m > 4]; m[m[:, 0] > 3]; m[:, m[0] > 3]; v[[0, j, -1]]; m[[0, 2], [j, 1]]; m[n % 3]
m[:, [j, 0]]; m[j - 1, n % 4]; m.reshape(3, 2, 2)[[0, 1], :, [1, 0]]; np.take(m, n)
np.arange(9)[j:]
"""
ELEMENTWISE = """
f * 2 + 1; f / v; n / 2; n // 2; n % 3; u + 1; u * 0.5; m - m[0]; m * m[:, :1]; -n; abs(v); v ** 2
(v > 0) & ~(f > 1); n == 0; v + [1, 2, 3, 4, 5]; np.clip(f, -1, 1); np.clip(n, 0, None)
np.clip(u, -1, 5); np.clip(x, -1, 1); np.clip(n, -0.5, 2); np.where(v > 0, f, 0); np.where(n, 1, x)
np.maximum(f, 0); np.minimum(n, j); np.sign(v); np.sign(n); np.round(v, 1); np.floor(f); np.tanh(f)
np.exp(n); np.abs(i); np.arctan2(v, y); np.square(n); np.logical_and(n, j - 1); np.logical_not(n)
np.power(y, n); np.mod(v, y); np.isnan(v); np.isclose(v, f); np.nan_to_num(f / 0); np.deg2rad(v)
np.interp(v, [-1, 0, 2], [3, 1, 4]); v.astype(int); n.astype(bool)
np.select([v > 1, v < 0], [1, 2]); np.logaddexp(v, x); np.polyval(n, x)
"""
REDUCTIONS = """
v.sum(); f.sum(); u.sum(); (v > 0).sum(); m.sum(axis=0); m.sum(1, keepdims=True)
np.tile(f, 60).sum(); f.mean(); n.mean(); m.mean(-1); v.std(); v.var(ddof=1); n.prod()
v[v > 0].sum(); np.sum([x, i]); m.min(); m.max(0); v.argmax(); m.argmin(axis=1); (n > 2).any()
m.all(1); np.count_nonzero(n); np.ptp(v); np.linalg.norm(f); np.linalg.norm(n, 1)
np.linalg.norm(g, axis=1); np.median(n); np.percentile(v, 30); np.cumsum(n); m.cumsum(1)
np.maximum.accumulate(v); np.average(v, weights=v * v); np.array_equal(n, -n); v @ f; g @ v[:3]
g @ m; np.outer(v, n); np.cross(g[0], g[1]); np.trace(g); np.convolve(v, n[:3], "same")
np.linalg.solve(g + 9 * np.eye(3), v[:3]); np.linalg.inv(g + 9 * np.eye(3)); np.allclose(v, f)
"""
SHAPES = """
np.array([i, x]); np.array([i, j]); np.array([f[0], f[1]]); np.array([[i, 0], [1, j]], np.int8)
np.array([v, v]); np.zeros(j); np.full((2, j), x); np.ones_like(f); np.arange(j); np.eye(4)[j]
np.linspace(0, x, 4); m.reshape(-1, 2); m.T.ravel(); m[:, j:].flatten()
m.reshape(2, 3, 2).transpose(2, 0, 1); np.concatenate([v, n, [x]]); np.concatenate((m, m), axis=1)
np.concatenate([f[:j], f]); np.stack([v, f], 1); np.hstack([v, x]); np.vstack([m, n[:4]])
np.column_stack([v, f]); np.append(f, 1); np.r_[v, x]; np.expand_dims(v, 1); m[:1].squeeze()
np.flip(m, 1); np.rot90(g, j); np.diag(g); np.diagonal(m, i % 3 - 1); np.roll(v, i)
np.roll(m, j, axis=1); np.pad(m, 1); np.pad(v, (2, 1), "edge"); np.repeat(v, 2); np.diff(n)
np.split(n, 3)[1]; np.nonzero(m > 4)[1]; np.argwhere(m > 4); np.flatnonzero(n)
np.unravel_index(m.argmax(), m.shape); np.sort(v); np.argsort(v); np.sort(m, axis=0); np.unique(n)
np.searchsorted([-1, 0, 1], v); np.isin(n, [1, j]); np.digitize(x, [-1, 0, 1])
np.bincount(m[0], minlength=9); np.delete(v, j); np.insert(v, j, x); m.tolist()
"""
COLLECTIONS = """
(i, x) + (j,); (i, j) == (1, 1); (i, j) < (0, 2); [i, j] * 2; [0] * j; i in (1, 2, 3); 3 in n
j in {1, 3}; [k * i for k in range(3)]; [k for k in n if k > 0]
[a * b for a in n[:2] for b in range(j)]; sum(k for k in n if k % 2); any(k > 3 for k in n)
all(v[k] < 2 for k in range(9) if k < 5); max(v, key=abs); min(range(5), key=lambda k: v[k])
max((k for k in n if k > 3), default=-1); sorted(v, reverse=True); list(zip(n, m[0]))
[k + e for k, e in enumerate(n, 1)]; list(reversed(range(i, 3, j))); list(map(int, v))
next((k for k in n if k > 0), 0); len(set(n.tolist())); {1: x, 2: y}.get(j, 0.5)
{"a": i, "b": j}["ab"[j % 2]]; [(0, 1.5), (2, 2.5), (4, 0.5)][j - 1]; list(n).index(n[3])
list(n).count(0); list(n)[j:]; tuple(m[1]); len(v[v > 0])
"""


class ExpressionsTest(CompilerTest):
    def check(self, table):
        expressions = [
            each.strip() for line in table.split("\n") for each in line.split(";") if each
        ]
        lines = [f"self.r{at} = {each}" for at, each in enumerate(expressions)]
        compiled = compiler_for(self.subject(OPERANDS + "\n".join(lines)))
        both = compiled.check()
        for attribute, value in State(compiled.traced, both._state).attributes().items():
            own = getattr(compiled._envs[0], attribute.name)
            if attribute.name[0] == "r" and isinstance(own, (np.ndarray, np.generic)):
                with self.subTest(expressions[int(attribute.name[1:])]):
                    self.assertEqual(np.asarray(value).dtype, own.dtype)

    def test_numbers(self):
        self.check(NUMBERS)

    def test_indexing(self):
        self.check(INDEXING)

    def test_elementwise(self):
        self.check(ELEMENTWISE)

    def test_reductions(self):
        self.check(REDUCTIONS)

    def test_shapes(self):
        self.check(SHAPES)

    def test_collections(self):
        self.check(COLLECTIONS)


if __name__ == "__main__":
    main()
