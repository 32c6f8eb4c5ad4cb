"""Runs the examples of the README and of the guides in docs/."""

import contextlib
import io
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import hogpen

from tests import command
from tests.python.modules import ModuleTest

ROOT = Path.cwd()


class GuidesTest(ModuleTest):
    def example(self, name):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            names = runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return names, printed.getvalue()

    def test_the_guides_quote_the_examples(self):
        for name, folder in (("models", "models"), ("python", "python"), ("algorithm", "research")):
            examples = [path.read_text() for path in (ROOT / "examples" / folder).glob("*.*")]
            guide = (ROOT / f"docs/{name}.md").read_text()
            blocks = re.findall(r"```(?:python|yaml)\n(.*?)```", guide, re.DOTALL)
            self.assertTrue(blocks)
            for block in blocks:
                self.assertTrue(any(block in example for example in examples), block)

    def test_the_first_run_works_as_a_script_without_a_main_guard(self):
        blocks = re.findall(
            r"```python\n(.*?)```", (ROOT / "docs/first-run.md").read_text(), re.DOTALL
        )
        self.assertIn(blocks[0], (ROOT / "README.md").read_text())
        Path("first.py").write_text("\n".join(blocks))
        sys.modules["wandb"], sys.modules["mlflow"] = wandb, _ = mock.MagicMock(), mock.MagicMock()
        wandb.init.return_value.__exit__.return_value = False
        runpy.run_path("first.py", run_name="__main__")
        (acrobot,) = Path("runs").glob("Acrobot-v1-*")
        self.assertGreater(hogpen.read_run(acrobot).eval.mean_return, -150)
        self.assertTrue(Path("acrobot.gif").exists() and Path("acrobot.onnx").exists())
        self.assertGreaterEqual(wandb.log.call_args.args[0]["mean_return_100"], 100)
        self.assertEqual(self.hogpen("report", "rates", "--out", "a.html").returncode, 0)

    def test_the_readmes_class_learns(self):
        block = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
        Path("shop.py").write_text(block)
        run = runpy.run_path("shop.py", run_name="__main__")["run"]
        # Ordering at random gets about 0.
        self.assertGreater(run.eval.mean_return, 120)

    def test_the_conv_module_trains_on_the_fused_engine(self):
        self.assertIn("a layer list", self.example("models/conv.py")[1])
        run = hogpen.run(ROOT / "examples/models/conv.yaml", {"stop.steps": 2048})
        self.assertEqual((run.engine, run.steps), ("fused", 2048))

    def test_the_residual_module_learns_cartpole_under_processes(self):
        names, printed = self.example("models/residual.py")
        self.assertIn("a graph", printed)
        run = names["run"]
        self.assertEqual((run.engine, run.layout), ("fused", "processes"))
        self.assertEqual(run.reason, "stop.mean_return")

    def test_the_recurrent_module_learns_without_velocities(self):
        run = self.example("models/recurrent.py")[0]["run"]
        self.assertEqual((run.engine, run.reason), ("fused", "stop.mean_return"))
        self.assertTrue(Path("memory.onnx").exists())

    def test_the_transformer_over_entities_is_a_graph(self):
        self.assertIn("for the fused engine", self.example("models/entities.py")[1])

    def test_a_changed_clip_and_an_auxiliary_loss_learn_on_the_fused_engine(self):
        for name, statistic in (("clip", "ratio"), ("auxiliary", "next_error")):
            run = self.example(f"research/{name}.py")[0]["run"]
            self.assertEqual((run.engine, run.reason), ("fused", "stop.mean_return"))
            self.assertGreater(max(each.stats.get(statistic, 0) for each in run.metrics), 0)

    def test_distillation_opens_a_lock_that_plain_ppo_does_not(self):
        names = self.example("research/distillation.py")[0]
        self.assertEqual((names["run"].engine, names["run"].reason), ("fused", "stop.mean_return"))
        steps = 4 * names["run"].steps
        plain = hogpen.train(names["Lock"], names["Curious"](), steps=steps, quiet=True)
        self.assertEqual(plain.eval.mean_return, 0)

    def test_a_learner_of_ones_own_learns(self):
        # A random policy lasts 22 steps.
        self.assertGreater(float(self.example("research/own_learner.py")[1].split()[-1]), 100)

    def test_the_curriculum_reaches_a_distance_that_it_never_trained_on(self):
        names = self.example("research/curriculum.py")[0]
        self.assertGreater(names["level"], 1)
        self.assertGreater(names["held_out"].final_info["success"], 0.9)

    def test_hunters_close_in_on_a_prey_with_other_spaces(self):
        names = self.example("research/hunters.py")[0]
        self.assertEqual(names["action"], 2)
        # Hunters that stand still lose 13.
        self.assertGreater(names["scores"]["hunters/return"], -8)

    def test_the_experiment_of_the_manual_runs(self):
        guide = (ROOT / "docs/experiments.md").read_text()
        names = {}
        exec(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[0].replace("20)", "2)"), names)
        self.assertEqual(names["table"].final.sum(), 4)

    def test_play(self):
        # A random policy lasts 22 steps.
        self.assertGreater(self.example("python/play.py")[0]["steps"], 100)

    def test_layouts(self):
        points = self.example("python/layouts.py")[0]["sweep"].points
        self.assertEqual([point.status for point in points], ["finished", "finished"])


if __name__ == "__main__":
    command.main()
