"""Random generators with the methods of NumPy's and Python's, which all draw from one source.

The compiler traces this code, and the check runs it as it is, so both get the same draws. The
source is xoshiro256++, as in common/chance.h.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

_ONES = (1 << 64) - 1
# Below this mean, Poisson and binomial draws invert the distribution function.
SMALL_MEAN = 30


class Source:
    def __init__(self, words: list[int]) -> None:
        self.words = words


def top_bits(source: Source, count: int) -> int:
    """Of the next 64. The tracer has this in instructions of its own."""
    a, b, c, d = source.words
    total = (a + d) & _ONES
    result = ((total << 23 | total >> 41) + a) & _ONES
    c, d = c ^ a, d ^ b
    source.words = [a ^ d, b ^ c, (c ^ b << 17) & _ONES, (d << 45 | d >> 19) & _ONES]
    return result >> (64 - count)


def below(source: Source, count: Any) -> int:
    bound = int(count)
    if bound <= 0:
        raise ValueError("there is nothing to draw from")
    if bound < 1 << 31:
        return min(top_bits(source, 32) * bound >> 32, bound - 1)
    return top_bits(source, 63) % bound


def unit(source: Source) -> float:
    return top_bits(source, 53) * 2.0**-53


def _uniform(source: Source, low: Any, high: Any) -> float:
    return float(low) + (float(high) - float(low)) * unit(source)


def _between(source: Source, low: Any, high: Any) -> int:
    return int(low) + below(source, int(high) - int(low))


def _exponential(source: Source, scale: Any) -> float:
    return -math.log(1 - unit(source)) * float(scale)


def _normal(source: Source, mean: Any, deviation: Any) -> float:
    if deviation < 0:
        raise ValueError("the deviation is negative")
    radius = math.sqrt(_exponential(source, 2))
    return float(mean) + float(deviation) * radius * math.cos(2 * math.pi * unit(source))


def _lognormal(source: Source, mean: Any, sigma: Any) -> float:
    return math.exp(_normal(source, mean, sigma))


def _laplace(source: Source, middle: Any, scale: Any) -> float:
    return float(middle) + _exponential(source, scale) - _exponential(source, scale)


def _triangular(source: Source, left: Any, mode: Any, right: Any) -> float:
    u, width = unit(source), float(right - left)
    if u * width <= mode - left:
        return float(left + math.sqrt(u * width * (mode - left)))
    return float(right - math.sqrt((1 - u) * width * (right - mode)))


def _gamma(source: Source, shape: Any, scale: Any) -> float:
    """Marsaglia and Tsang (2000), "A simple method for generating gamma variables"."""
    if not shape > 0:
        raise ValueError("the shape is not positive")
    boost = (1 - unit(source)) ** (1 / float(shape)) if shape < 1 else 1.0
    d = float(shape) + (1 if shape < 1 else 0) - 1 / 3
    while True:
        x = _normal(source, 0, 1)
        v = (1 + x / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(1 - unit(source)) < x * x / 2 + d - d * v + d * math.log(v):
            return float(d * v * boost * float(scale))


def _beta(source: Source, a: Any, b: Any) -> float:
    x = _gamma(source, a, 1)
    return x / (x + _gamma(source, b, 1))


def _student(source: Source, freedom: Any) -> float:
    return _normal(source, 0, 1) / math.sqrt(_gamma(source, freedom / 2, 2 / freedom))


def _geometric(source: Source, p: Any) -> int:
    return 1 if p == 1 else 1 + int(_exponential(source, -1 / math.log1p(-float(p))))


def _binomial(source: Source, n: Any, p: Any) -> int:
    """Many trials are halved by the median's beta distribution (Knuth, volume 2, 3.4.1)."""
    n, p, count = int(n), float(p), 0
    if not (n >= 0 and 0 <= p <= 1):
        raise ValueError("a binomial draw needs n >= 0, and p from 0 to 1")
    while n * min(p, 1 - p) >= SMALL_MEAN:
        rank = 1 + n // 2
        median = _beta(source, rank, n + 1 - rank)
        if median >= p:
            n, p = rank - 1, p / median
        else:
            n, p, count = n - rank, (p - median) / (1 - median), count + rank
    rare = min(p, 1 - p)
    u, mass, k = unit(source), (1 - rare) ** n, 0
    while u >= mass and k < n:
        u, k = u - mass, k + 1
        mass *= rare / (1 - rare) * (n + 1 - k) / k
    return count + (k if p <= 0.5 else n - k)


def _poisson(source: Source, mean: Any) -> int:
    """A large mean is cut down by the gamma distribution of an arrival's time (Knuth, 3.4.1)."""
    mean, count = float(mean), 0
    if not 0 <= mean < 1e18:
        raise ValueError("the mean of a Poisson draw is negative, too large or NaN")
    while mean >= SMALL_MEAN:
        arrivals = int(0.875 * mean)
        time = _gamma(source, arrivals, 1)
        if time >= mean:
            return count + _binomial(source, arrivals - 1, mean / time)
        mean, count = mean - time, count + arrivals
    return count + _small_poisson(source, mean, math.exp(-mean))


def _small_poisson(source: Source, mean: Any, mass_at_zero: Any) -> int:
    u, mass, k = unit(source), float(mass_at_zero), 0
    while u >= mass > 0:
        u, k = u - mass, k + 1
        mass *= float(mean) / k
    return k


def is_known_small(mean: Any) -> bool:
    """The tracer says so of small constants, and then leaves out the code for large ones."""
    return False


def _many(source: Source, draw: Any, dtype: Any, size: Any, *parameters: Any) -> Any:
    if size is None and all([np.ndim(each) == 0 for each in parameters]):  # noqa: C419
        return draw(source, *parameters)
    if size is None:
        size = np.shape(sum([np.zeros(np.shape(each)) for each in parameters]))
    result = np.zeros(size, dtype)
    flat = np.ravel(result)
    spread = [
        x if np.ndim(x) == 0 else np.broadcast_to(x, result.shape).ravel() for x in parameters
    ]
    for at in range(len(flat)):
        flat[at] = draw(source, *[x if np.ndim(x) == 0 else x[at] for x in spread])
    return flat.reshape(result.shape)


def _weighted(source: Source, weights: Any, total: Any) -> int:
    u, last = unit(source) * total, 0
    for at in range(len(weights)):
        if weights[at] > 0:
            u, last = u - float(weights[at]), at
            if u < 0:
                break
    return last


def _pick(source: Source, count: Any, p: Any) -> int:
    if p is None:
        return below(source, count)
    total = sum(float(each) for each in p)
    if len(p) != count or not abs(total - 1) < 1e-3:
        raise ValueError("the probabilities do not add up to 1, or there is not one for each item")
    return _weighted(source, p, total)


def _distinct(source: Source, count: Any, size: Any, p: Any) -> Any:
    chosen = np.zeros(size, int)
    flat = chosen.ravel()
    if len(flat) > count:
        raise ValueError("there are too few items to draw without replacement")
    weights = None if p is None else np.array(p, float)
    for at in range(len(flat)):
        if weights is None:
            flat[at] = below(source, count)
            while flat[at] in flat[:at]:
                flat[at] = below(source, count)
        else:
            flat[at] = _weighted(source, weights, weights.sum())
            weights[flat[at]] = 0
    return chosen


def shuffle(source: Source, items: Any) -> None:
    for end in range(len(items) - 1, 0, -1):
        at = below(source, end + 1)
        if isinstance(items, np.ndarray):
            held = np.copy(items[end])
            items[end] = items[at]
            items[at] = held
        else:
            items[end], items[at] = items[at], items[end]


def refuse_fixed(seed: Any) -> None:
    if seed is not None:
        raise ValueError(
            "a fixed seed in an episode cannot be compiled; draw the values in __init__"
        )


class Generator:
    """As `numpy.random.Generator`."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        result = _many(self.source, unit, float, size)
        return result if dtype is None else np.asarray(result, dtype)[()]

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _many(self.source, _uniform, float, size, low, high)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        if high is None:
            low, high = 0, low
        result = _many(
            self.source, _between, dtype, size, low, np.add(high, 1) if endpoint else high
        )
        return result if dtype is int or np.ndim(result) else np.dtype(dtype).type(result)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _many(self.source, _normal, float, size, loc, scale)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Any:
        return _many(self.source, _normal, dtype, size, 0.0, 1.0)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return _many(self.source, _lognormal, float, size, mean, sigma)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _many(self.source, _exponential, float, size, scale)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _many(self.source, _laplace, float, size, loc, scale)

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        return _many(self.source, _triangular, float, size, left, mode, right)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return _many(self.source, _gamma, float, size, shape, scale)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return _many(self.source, _beta, float, size, a, b)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        return _many(self.source, _student, float, size, df)

    def dirichlet(self, alpha: Any) -> Any:
        parts = self.gamma(np.asarray(alpha))
        return parts / parts.sum()

    def multivariate_normal(self, mean: Any, cov: Any) -> Any:
        return mean + np.linalg.cholesky(cov) @ self.standard_normal(len(mean))

    def geometric(self, p: Any, size: Any = None) -> Any:
        return _many(self.source, _geometric, int, size, p)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _many(self.source, _binomial, int, size, n, p)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        if is_known_small(lam):
            return _many(
                self.source, _small_poisson, int, size, lam, np.exp(-np.asarray(lam, float))
            )
        return _many(self.source, _poisson, int, size, lam)

    def multinomial(self, n: Any, pvals: Any) -> Any:
        counts, rest = np.zeros(len(pvals), int), 1.0
        for at in range(len(pvals) - 1):
            counts[at] = self.binomial(n, min(float(pvals[at]) / rest, 1.0) if rest > 0 else 1.0)
            n, rest = n - counts[at], rest - float(pvals[at])
        counts[-1] = n
        return counts

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        is_count = isinstance(a, (int, np.integer))
        count = a if is_count else len(a)
        at: Any
        if size is None:
            at = _pick(self.source, count, p)
        elif replace:
            at = _many(self.source, lambda source: _pick(source, count, p), int, size)
        else:
            at = _distinct(self.source, count, size, p)
        return at if is_count else np.asarray(a)[at]

    def shuffle(self, x: Any) -> None:
        shuffle(self.source, x)

    def permutation(self, x: Any) -> Any:
        items = np.arange(x) if isinstance(x, (int, np.integer)) else np.array(x)
        shuffle(self.source, items)
        return items


class RandomState(Generator):
    """As `numpy.random.RandomState`, and the functions of `numpy.random`."""

    def seed(self, seed: Any = None) -> None:
        refuse_fixed(seed)

    def random_sample(self, size: Any = None) -> Any:
        return self.random(size)

    def rand(self, *shape: Any) -> Any:
        return self.random(shape or None)

    def randn(self, *shape: Any) -> Any:
        return self.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.integers(low, high, size, dtype)


class Random:
    """As `random.Random`, and the functions of `random`."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def seed(self, a: Any = None) -> None:
        refuse_fixed(a)

    def random(self) -> float:
        return unit(self.source)

    def uniform(self, a: Any, b: Any) -> float:
        return _uniform(self.source, a, b)

    def randint(self, a: Any, b: Any) -> int:
        return _between(self.source, a, int(b) + 1)

    def randrange(self, start: Any, stop: Any = None, step: Any = 1) -> Any:
        return self.choice(range(start) if stop is None else range(start, stop, step))

    def getrandbits(self, k: int) -> int:
        return below(self.source, 1 << k)

    def gauss(self, mu: Any = 0.0, sigma: Any = 1.0) -> float:
        return _normal(self.source, mu, sigma)

    normalvariate = gauss

    def expovariate(self, lambd: Any = 1.0) -> float:
        return _exponential(self.source, 1 / lambd)

    def choice(self, seq: Any) -> Any:
        return seq[below(self.source, len(seq))]

    def choices(self, population: Any, weights: Any = None, k: int = 1) -> Any:
        if weights is None:
            return [self.choice(population) for _ in range(k)]
        return [population[_weighted(self.source, weights, sum(weights))] for _ in range(k)]

    def sample(self, population: Any, k: int) -> Any:
        return [population[at] for at in _distinct(self.source, len(population), k, None)]

    def shuffle(self, x: Any) -> None:
        shuffle(self.source, x)


class Makers:
    """As the functions that make a generator."""

    def __init__(self, source: Source) -> None:
        self.generator = Generator(source)
        self.random_state = RandomState(source)
        self.random = Random(source)

    def default_rng(self, seed: Any = None) -> Generator:
        refuse_fixed(seed)
        return self.generator

    def np_random(self, seed: Any = None) -> tuple[Generator, int]:
        return self.default_rng(seed), 0

    def make_random_state(self, seed: Any = None) -> RandomState:
        refuse_fixed(seed)
        return self.random_state

    def make_random(self, x: Any = None) -> Random:
        refuse_fixed(x)
        return self.random
