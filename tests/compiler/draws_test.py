"""The check gives both sides these draws, so here they are held to NumPy's and Python's own."""

import random
import unittest

import numpy as np
from hogpen._compiler.library import draws

from tests.command import main

SAMPLES = 2000
# Of the Kolmogorov-Smirnov statistic for two such samples, at a level of 0.0001.
LIMIT = 2.23 * (2 / SAMPLES) ** 0.5

OF_NUMPY = """
random(); uniform(-1, 3); integers(5); integers(-2, 2, endpoint=True); integers(2**40); normal(1, 2)
lognormal(0, 0.5); exponential(2); laplace(1, 2); triangular(0, 1, 4); gamma(0.4, 2); gamma(7)
beta(2, 5); standard_t(3); dirichlet([1, 2, 3])[1]; geometric(0.2); binomial(9, 0.3)
binomial(20, 0.9); binomial(5000, 0.4); poisson(0.7); poisson(25); poisson(31); poisson(900)
poisson([1, 50])[1]; multinomial(9, [0.2, 0.5, 0.3])[1]; choice(4, p=[0.1, 0, 0.6, 0.3])
choice([3, 5, 9], 2)[1]; choice(5, 3, replace=False).sum(); permutation(6)[2]
choice(4, 2, replace=False, p=[0.7, 0.1, 0.1, 0.1])[1]
multivariate_normal([0, 1], [[1, 0.9], [0.9, 1]]).sum()
"""
OF_PYTHON = """
randint(1, 6); randrange(2, 20, 5); gauss(1, 2); expovariate(3); choice([1, 5, 6])
sample(range(9), 3)[2]; choices([1, 2, 3], [5, 0, 1], k=2)[1]
"""


def distance(a, b):
    a, b, both = np.sort(a), np.sort(b), np.concatenate([a, b])
    return np.abs(
        np.searchsorted(a, both, "right") - np.searchsorted(b, both, "right")
    ).max() / len(a)


class DrawsTest(unittest.TestCase):
    def assert_alike(self, table, ours, theirs):
        for call in (
            each.strip() for line in table.split("\n") for each in line.split(";") if each
        ):
            draw = eval(f"lambda generator: generator.{call}")
            samples = [[draw(each) for _ in range(SAMPLES)] for each in (ours, theirs)]
            with self.subTest(call):
                self.assertLess(distance(*samples), LIMIT)
                self.assertIs(type(samples[0][0]), type(samples[1][0]))

    def source(self):
        return draws.Source(np.random.SeedSequence(1).generate_state(4, np.uint64).tolist())

    def test_numpys_distributions(self):
        self.assert_alike(OF_NUMPY, draws.Generator(self.source()), np.random.default_rng(1))

    def test_pythons_distributions(self):
        self.assert_alike(OF_PYTHON, draws.Random(self.source()), random.Random(1))

    def test_the_bits_are_those_of_xoshiro256_plus_plus(self):
        source = draws.Source([1, 2, 3, 4])
        # The first is rotl(1 + 4, 23) + 1.
        self.assertEqual([draws.top_bits(source, 64) for _ in range(2)], [41943041, 58720359])


if __name__ == "__main__":
    main()
