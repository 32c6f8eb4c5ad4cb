"""The arithmetic and the draws of the workloads that a GPU is measured at."""

import unittest

from benchmarks.peers.network_workloads import FIXED, Workload, products, workloads


class WorkloadsTest(unittest.TestCase):
    def test_a_step_of_ppo_is_one_pass_to_act_and_three_for_each_epoch(self):
        work = Workload("", ({"linear": 10}, "relu", {"gru": 5}), epochs=2)
        self.assertEqual(work.flops, 7 * 2 * (4 * 10 + 15 * (10 + 5)))

    def test_a_convolution_counts_each_window(self):
        conv = {"conv": {"channels": 3, "kernel": 5, "stride": 2}}
        layers = (conv, "flatten", {"linear": 7})
        self.assertEqual(products(layers, (1, 24, 24)), 300 * 25 + 300 * 7)

    def test_a_seed_repeats_its_draws_and_another_has_others(self):
        self.assertEqual(workloads(1), workloads(1))
        self.assertEqual(workloads(1)[: len(FIXED)], list(FIXED))
        self.assertNotEqual(workloads(1), workloads(2))

    def test_words_choose_workloads(self):
        self.assertEqual([work.algorithm for work in workloads(1, ["impala"])], ["dqn"])


if __name__ == "__main__":
    unittest.main()
