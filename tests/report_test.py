"""report.html, through the real command. What the page draws is tested where Chromium is found."""

import base64
import gzip
import json
import re
import shlex
import shutil
import signal
import subprocess
import unittest
from html.parser import HTMLParser
from xml.etree import ElementTree

from tests import command
from tests.command import CONFIGS, HOGPEN, PATIENCE, until

CHROMIUM = shutil.which("chromium")
HOSTILE = ("</script><b>x</b><!--", "<a href='y'>z</a> &amp; &no; %{x}")
SWEEP = """task: backprop
stop: {steps: 20}
sweep:
  repeats: 1
  warmup: 0
  points:
""" + "".join(f"    - {{name: {json.dumps(name)}, actors.count: 1}}\n" for name in HOSTILE)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts, self.by_id, self.id = set(), [], [], {}, None
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.id = dict(attrs).get("id")
        self.links += [value for name, value in attrs if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.texts.append(data)
        self.by_id.setdefault(self.id, data)


class ReportCase(command.CommandTest):
    def succeed(self, *arguments):
        done = self.hogpen(*arguments)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def sweep(self):
        (self.scratch / "it's.yaml").write_text(SWEEP)
        return self.succeed("sweep", "it's.yaml", "--out", "out")

    def learn(self, *more):
        return self.succeed("run", CONFIGS / "catch.yaml", "stop.steps=2000", "--out", "out", *more)

    def page(self):
        return Page((self.scratch / "out/report.html").read_text(encoding="utf-8"))

    def data(self):
        return json.loads(self.page().by_id["data"])


class FileTest(ReportCase):
    def test_names_stay_text_and_the_page_needs_nothing_else(self):
        self.sweep()
        page = self.page()
        self.assertEqual(tuple(each["label"] for each in self.data()["sweep"]["points"]), HOSTILE)
        self.assertFalse(page.tags & {"a", "b"})
        self.assertEqual(page.links, ["data:,"])
        self.assertIn(b"plotly.js v", gzip.decompress(base64.b64decode(page.by_id["plotly"]))[:99])
        self.assertTrue(any("Permission is hereby granted" in text for text in page.texts))
        self.assertEqual(list(self.scratch.glob("out/samples/*/report.html")), [])

    def test_the_terminal_gives_the_same_recommendation_and_its_command_runs(self):
        printed = self.sweep()
        best = self.data()["recommendation"]
        for line in (best["headline"], *best["reasons"], best["command"]):
            self.assertIn(line, printed)
        self.succeed(*shlex.split(best["command"])[1:], "--out", "best")
        self.assertTrue((self.scratch / "best/report.html").exists())

    def test_an_interrupted_sweep_has_a_page(self):
        (self.scratch / "s.yaml").write_text(SWEEP + "    - {name: endless, stop.steps: 1e12}\n")
        arguments = [HOGPEN, "sweep", "s.yaml", "--out", "out"]
        with subprocess.Popen(arguments, cwd=self.scratch, stdout=subprocess.DEVNULL) as process:
            self.addCleanup(process.kill)
            until(lambda: list(self.scratch.glob("out/samples/003-*/metrics.jsonl")))
            process.terminate()
            self.assertEqual(process.wait(PATIENCE), 128 + signal.SIGTERM)
        self.assertIn("still missing", self.data()["recommendation"]["reasons"][-1])

    def test_a_runs_page_can_be_left_out_and_written_later(self):
        self.learn("--no-report")
        self.assertFalse((self.scratch / "out/report.html").exists())
        self.assertEqual(self.succeed("report", "out"), "out/report.html\n")
        result = json.loads((self.scratch / "out/result.json").read_text())
        self.assertEqual(self.data()["result"], result)
        self.assertEqual(self.data()["metrics"][-1]["steps"], result["steps"])

    def test_a_page_that_cannot_be_written_does_not_fail_the_run(self):
        (self.scratch / "out/report.html/in the way").mkdir(parents=True)
        self.assertRegex(self.learn(), "report +none: .*report.html")
        for name in ("result.json", "model.safetensors"):
            self.assertTrue((self.scratch / "out" / name).exists())
        self.assertEqual(self.hogpen("report", "out").returncode, 1)

    def test_a_folder_without_results_is_refused(self):
        done = self.hogpen("report", ".")
        self.assertEqual(done.returncode, 2)
        self.assertIn("neither sweep.json nor result.json", done.stderr)


class RecommendationTest(ReportCase):
    def setUp(self):
        super().setUp()
        self.sweep()

    def recommend(self, *points, target=None):
        """For points whose samples are (rate, seconds, final return), or None if they failed."""
        file = self.scratch / "out/sweep.json"
        sweep = json.loads(file.read_text())
        sweep.update(repeats=len(points[0]), task="learn" if target else "backprop")
        for point, samples in zip(sweep["points"], points, strict=True):
            real = point["samples"][0]
            point.update(samples=[], target_return=target)
            for figures in samples:
                rate, seconds, score = figures or (0, 0, 0)
                made = {
                    "steps_per_second": rate,
                    "seconds": seconds,
                    "eval": {"mean_return": score},
                }
                error = "" if figures else "it broke"
                point["samples"].append(real | {"result": real["result"] | made, "error": error})
        file.write_text(json.dumps(sweep))
        self.succeed("report", "out")
        best = self.data()["recommendation"]
        return best["point"], " ".join([best["headline"], *best["reasons"]])

    def test_a_lead_is_set_against_the_noise(self):
        for slow, fast, words in (
            ((9, 10, 11), (19, 20, 21), "2.00 times.*exceeds the noise"),
            ((9, 10, 20), (19, 20, 21), "within the noise"),
            ((10,), (20,), "noise is unknown"),
        ):
            with self.subTest(words):
                point, text = self.recommend(*([(r, 1, 0) for r in each] for each in (slow, fast)))
                self.assertEqual(point, 1)
                self.assertRegex(text, words)

    def test_learning_is_ranked_by_time_to_the_target_if_any_point_reaches_it(self):
        for fast, slow, best, words in (
            ((99, 6, 5), (10, 2, 5), 1, "3.00 times.*learns later"),
            ((99, 1, 0), (10, 2, 5), 1, "only 0 of 1 runs"),
            ((99, 6, 0), (10, 2, 0), 0, "No point reached the target"),
        ):
            with self.subTest(words):
                point, text = self.recommend([fast], [slow], target=5)
                self.assertEqual(point, best)
                self.assertRegex(text, words)

    def test_a_point_that_failed_is_not_recommended(self):
        self.assertEqual(self.recommend([(99, 1, 0), None], [(10, 1, 0)] * 2)[0], 1)
        self.assertIsNone(self.recommend([None], [None])[0])


@unittest.skipUnless(CHROMIUM, "needs chromium")
class BrowserTest(ReportCase):
    def render(self, query=""):
        options = "--headless --no-sandbox --virtual-time-budget=60000 --enable-logging=stderr"
        done = subprocess.run(
            [
                CHROMIUM,
                *options.split(),
                "--host-resolver-rules=MAP * ~NOTFOUND",
                f"--user-data-dir={self.scratch}/profile",
                "--dump-dom",
                (self.scratch / "out/report.html").as_uri() + query,
            ],
            # Chromium's socket would not fit in the test's own, longer, temporary path.
            env={"HOME": str(self.scratch), "PATH": "/usr/bin:/bin"},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=True,
        )
        # The page's policy blocks every fetch, and a blocked one is logged here.
        self.assertEqual(re.findall(".*:CONSOLE.*", done.stderr), [])
        return done.stdout

    def test_names_stay_text_in_the_page_and_in_a_saved_plot(self):
        self.sweep()
        page = Page(self.render())
        self.assertIn("svg", page.tags)
        self.assertFalse(page.tags & {"a", "b"})
        svg = ElementTree.fromstring(self.render("?plot=rate"))
        drawn = [text.replace("\N{WORD JOINER}", "") for text in svg.itertext()]
        for name in HOSTILE:
            self.assertIn(name, page.texts)
            self.assertIn(name, drawn)

    def test_a_runs_page_draws(self):
        self.learn()
        self.assertLessEqual({"Return", "Where the time goes"}, set(Page(self.render()).texts))


if __name__ == "__main__":
    command.main()
