"""What a user has who never sees the checkout: the wheel, the starting points and the library."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

from tests import command


class WheelTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        self.venv = self.scratch / "a venv"
        subprocess.run([sys.executable, "-m", "venv", self.venv], check=True)
        self.site = next(self.venv.glob("lib/python*/site-packages"))
        wheel = next(Path("dist").glob("hogpen-*-manylinux_2_*_x86_64.whl")).absolute()
        self.call("python", "-m", "pip", "install", "--no-index", "--no-deps", wheel)

    def call(self, program, *arguments, status=0, **variables):
        done = subprocess.run(
            [self.venv / "bin" / program, *arguments],
            cwd=self.scratch,
            env={"PATH": os.defpath, "HOME": str(self.scratch), **variables},
            capture_output=True,
            text=True,
            timeout=command.PATIENCE,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def borrow_packages(self):
        packages = Path(importlib.util.find_spec("torch").origin).parents[1]
        (self.site / "packages.pth").write_text(str(packages))

    def test_the_notebook_trains_plots_records_and_exports(self):
        import av
        import onnxruntime

        self.borrow_packages()
        notebook = Path("examples/python/first_run.ipynb").absolute()
        execute = (
            "import sys, nbclient, nbformat; book = nbformat.read(sys.argv[1], 4);"
            "nbclient.execute(book); nbformat.write(book, 'ran.ipynb')"
        )
        self.call("python", "-c", execute, notebook)
        outputs = (self.scratch / "ran.ipynb").read_text()
        for shown in ("100k/100k", "Puck, with ppo", "image/png", "data:video/mp4"):
            self.assertIn(shown, outputs)
        (result,) = self.scratch.glob("runs/Puck-*/result.json")
        # Standing still scores -38.
        self.assertGreater(json.loads(result.read_text())["eval"]["mean_return"], -15)
        with av.open(self.scratch / "puck.mp4") as video:
            self.assertEqual(len(list(video.decode())), 50)
        session = onnxruntime.InferenceSession(self.scratch / "puck.onnx")
        ((push,),) = session.run(None, {"observation": [[0.8, -0.8, 0, 0]]})
        self.assertEqual([push[0] < 0, push[1] > 0], [True, True])
        self.assertIn("Puck", self.call("hogpen", "eval", result.parent, "--episodes=2"))

    def test_it_trains_catch_and_uses_the_environments_own_pytorch(self):
        version = self.call(
            "python", "-c", "import importlib.metadata as m; print(m.version('hogpen'))"
        )
        self.assertIn(f"hogpen {version.strip()}", self.call("hogpen", "--version"))
        self.call("hogpen", "init", "catch")
        self.assertIn("reached stop.mean_return", self.call("hogpen", "run", "catch.yaml"))

        with_torch = ("hogpen", "run", "catch.yaml", "engine=torch", "stop.steps=100")
        self.assertIn("has no torch package", self.call(*with_torch, status=1))
        said = self.call("python", "-c", "from hogpen import load_policy", status=1)
        self.assertIn("pip install torch", said)
        (self.site / "torch").mkdir()
        (self.site / "torch/__init__.py").touch()
        (self.site / "torch/version.py").write_text("__version__ = '2.4.1+cpu'\n")
        self.assertIn("is version 2.4.1+cpu", self.call(*with_torch, status=1))

        (self.site / "torch").rename(self.scratch / "old torch")
        self.borrow_packages()
        self.assertIn("LibTorch", self.call(*with_torch))
        script = (
            "import hogpen; print(hogpen.run('catch.yaml', {'stop.steps': 99}, quiet=True).steps)"
        )
        self.assertEqual(self.call("python", "-c", script), "99\n")

    def test_the_torch_engine_is_built_once_for_a_newer_pytorch(self):
        # The build's own PyTorch under a later number. tools/try_installs has the real thing.
        newer = self.site / "torch"
        newer.mkdir()
        real = Path(importlib.util.find_spec("torch").origin).parent
        for name in ("__init__.py", "include", "lib"):
            (newer / name).symlink_to(real / name)
        (newer / "version.py").write_text("__version__ = '2.100.0+cpu'\n")
        self.call("hogpen", "init", "catch")
        run = ("hogpen", "run", "catch.yaml", "engine=torch", "stop.steps=2000", "actors.count=1")

        said = self.call("python", "-m", *run, status=1, CXX="no-such-compiler")
        self.assertIn("for PyTorch 2.100.0+cpu: cannot run no-such-compiler; install g++", said)
        self.assertIn("building the torch engine for PyTorch 2.100.0+cpu", self.call(*run))
        said = self.call(*run, CXX="no-such-compiler")
        self.assertNotIn("building", said)
        self.assertIn("LibTorch", said)

    def test_it_has_the_licences_of_what_it_links(self):
        (folder,) = self.site.glob("hogpen-*.dist-info/licenses")
        for name in (
            "cli11",
            "fmt",
            "libboost-headers",
            "nlohmann_json",
            "plotly.js",
            "yaml-cpp-static",
            "zlib",
        ):
            self.assertRegex((folder / f"{name}.txt").read_text(), "(?i)permission|redistribution")


class InitTest(command.CommandTest):
    def test_each_listed_configuration_comes_out_as_it_is_shipped(self):
        names = [line.split()[0] for line in self.hogpen("init").stdout.splitlines()]
        self.assertEqual(len(names), len(list(command.CONFIGS.rglob("*.yaml"))))
        for name in names:
            copy = self.scratch / self.hogpen("init", name).stdout.strip()
            self.assertEqual(copy.read_text(), (command.CONFIGS / f"{name}.yaml").read_text())

    def test_it_overwrites_nothing_and_suggests_a_name(self):
        (self.scratch / "catch.yaml").write_text("mine")
        self.assertIn("exists already", self.hogpen("init", "catch").stderr)
        self.assertEqual((self.scratch / "catch.yaml").read_text(), "mine")
        self.assertIn('did you mean "cartpole"', self.hogpen("init", "cartpol").stderr)
        self.assertIn('did you mean "gym:Taxi-v3"', self.hogpen("init", "Taxi-v3").stderr)

    def test_an_environment_gets_a_configuration_that_learns_it(self):
        self.assertEqual(self.hogpen("init", "gym:Acrobot-v1").stdout, "acrobot-v1.yaml\n")
        self.assertIn("reached stop.mean_return", self.hogpen("run", "acrobot-v1.yaml").stdout)

    def test_it_leaves_text_out_and_normalises_a_faint_image(self):
        (self.scratch / "mine.py").write_text(
            "import gymnasium, numpy\n"
            "from gymnasium.spaces import *\n"
            "class Grid(gymnasium.Env):\n"
            "    action_space = Discrete(2)\n"
            "    observation_space = Dict(map=Box(0, 255, (5, 5, 3), 'uint8'), say=Text(9))\n"
            "    seen = {'map': numpy.ones((5, 5, 3), 'uint8'), 'say': 'a'}\n"
            "    def reset(self, seed=None): return self.seen, {}\n"
            "    def step(self, action): return self.seen, 0, True, False, {}\n"
        )
        self.hogpen("init", "gym:mine:Grid")
        resolved = self.hogpen("check", "grid.yaml").stdout
        self.assertIn("omit: [say]", resolved)
        self.assertIn("observations: true", resolved)


class SchemaTest(command.CommandTest):
    def setUp(self):
        super().setUp()
        import jsonschema
        import yaml

        self.text = self.hogpen("schema").stdout
        jsonschema.Draft7Validator.check_schema(json.loads(self.text))
        validator = jsonschema.Draft7Validator(json.loads(self.text))
        self.errors = lambda text: [e.message for e in validator.iter_errors(yaml.safe_load(text))]

    def test_the_shipped_copy_is_current(self):
        self.assertEqual(
            (command.CONFIGS / "schema.json").read_text(), self.text, "run hogpen schema"
        )

    def test_shipped_and_resolved_configurations_are_valid(self):
        for path in command.CONFIGS.rglob("*.yaml"):
            with self.subTest(path.name):
                self.assertEqual(self.errors(path.read_text()), [])
        for name in ("backprop", "infer", "cartpole", "sweeps/time_to_solve"):
            resolved = self.hogpen("check", command.CONFIGS / f"{name}.yaml").stdout
            self.assertEqual(self.errors(resolved), [])

    def test_it_agrees_with_the_parser(self):
        for line in (
            "actors.count: 2",
            "actors: {cont: 2}",
            "actors: {count: 0}",
            "actors: {count: auto, layout: null}",
            "learn: {epsilon.end: '0.5', gamma: 0.5}",
            "learn: {gamma: high}",
            "learn.epsilon: {end: 2}",
            "stop: {steps: 1.5M, seconds: 1h30m}",
            "stop: {steps: 10m}",
            "stop: {seconds: 10M}",
            "actors: {count: 1k}",
            "sweep: {warmup: 500ms}",
            "engine: fast",
            "device: tpu",
            "model: [linear: 8, relu]",
            "model: [linear]",
            "model: [conv: {channels: 8}]",
            "sweep: {seed: [1, 2], repeats: 2, points: [{name: a, engine: torch}]}",
            "sweep: {actors: {count: 2}}",
            "search: {trials: 5, learn: {gamma: {log: [0.5, 1]}, epochs: [1, 2]}}",
            "search: {learn.gamma: {log: [0.5]}}",
        ):
            with self.subTest(line):
                text = f"task: learn\nenv: cartpole\n{line}\n"
                (self.scratch / "run.yaml").write_text(text)
                refused = self.hogpen("check", "run.yaml").returncode != 0
                self.assertEqual(bool(self.errors(text)), refused, self.errors(text))


class EmbeddingTest(command.CommandTest):
    def test_the_example_learns_and_computes(self):
        program = "examples/embed/corridor"
        said = subprocess.check_output(
            [program, self.scratch / "run"], text=True, timeout=command.PATIENCE
        )
        self.assertRegex(said, r"^mean return 1 after \d+ steps\n(sum 1000\n){3}$")


if __name__ == "__main__":
    command.main()
