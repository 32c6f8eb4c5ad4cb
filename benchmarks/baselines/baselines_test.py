import unittest

import torch

from benchmarks.baselines import backprop, frames, infer, infer_loops, models, timing


class BackpropTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.model = models.small_conv()

    def gradients(self, seed):
        torch.manual_seed(seed)
        self.assertIn(backprop.step(self.model), range(3))
        return [parameter.grad.clone() for parameter in self.model.parameters()]

    def test_every_parameter_gets_a_gradient(self):
        self.assertEqual([bool(each.any()) for each in self.gradients(1)], [True] * 8)

    def test_a_step_neither_accumulates_nor_updates(self):
        torch.testing.assert_close(self.gradients(1), self.gradients(1))


class InferTest(unittest.TestCase):
    def test_the_tuned_form_agrees_with_the_eager_one(self):
        torch.manual_seed(0)
        model = models.Atari().requires_grad_(False)
        model.policy.bias[4] = 30
        batch = torch.randint(256, (2, 4, 84, 84), dtype=torch.uint8)
        eager = torch.cat(infer_loops.act(model, batch.float()), dim=1)
        tuned = infer_loops.act_packed(infer_loops.tuned_model(model), batch)
        self.assertEqual(tuned[:, 0].tolist(), [4, 4])
        torch.testing.assert_close(tuned, eager, rtol=2e-2, atol=2e-3)

    def test_actors_rotate_through_batches_of_their_own(self):
        rotations = frames.rotations(torch.arange(5), 2)
        seen = [[int(next(rotation)) for _ in range(4)] for rotation in rotations]
        self.assertEqual(seen, [[0, 2, 4, 0], [1, 3, 1, 3]])

    def test_one_threads_error_ends_the_measurement(self):
        actors = [infer_loops.Actor(None, lambda: 0), infer_loops.Actor(None, lambda: 1 / 0)]
        with self.assertRaises(ZeroDivisionError):
            infer.frames_per_second(actors, 1000)


class TimingTest(unittest.TestCase):
    def test_the_rate_spans_the_first_start_to_the_last_end(self):
        spans = [timing.Span(30, start=10, end=12), timing.Span(50, start=11, end=14)]
        self.assertEqual(timing.steps_per_second(spans), 20)


if __name__ == "__main__":
    unittest.main()
