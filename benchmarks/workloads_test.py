import unittest

from benchmarks import workloads


class WorkloadsTest(unittest.TestCase):
    def test_a_backprop_step_is_15_8_mflop(self):
        self.assertEqual(workloads.SMALL_CONV.shapes()[-1], (32, 4, 4))
        self.assertEqual(round(workloads.backprop_step_flops() / 1e6, 1), 15.8)

    def test_a_frame_is_18_7_mflop_and_28224_bytes(self):
        self.assertEqual(round(sum(workloads.ATARI.forward_flops()) / 1e6, 1), 18.7)
        self.assertEqual(workloads.FRAME_BYTES, 28_224)


if __name__ == "__main__":
    unittest.main()
