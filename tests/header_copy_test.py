"""A run's folder keeps the header of a `source:` environment, and those that it includes."""

import json
import os
import shutil

from tests import command

HEADER = """
#include "hogpen_env.h"
#include "../shared/pay.h"
#include "%s"

struct Once {
  static constexpr std::array kShape = {1};
  static constexpr int kActions = 2;
  void Reset(hogpen::Chance&) {}
  hogpen::Outcome Step(int, hogpen::Chance&) {
    return {.reward = kPay + kMore, .terminated = true};
  }
  void Observe(float* observation) const { observation[0] = 0; }
};
HOGPEN_ENVIRONMENT(Once)
"""


class HeaderCopyTest(command.CommandTest):
    def write(self, name, text):
        (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (self.scratch / name).write_text(text)

    def go_on(self, config, steps, folder="a"):
        done = self.hogpen("run", config, f"stop.steps={steps}", "--resume", "--out", folder)
        self.assertEqual(done.returncode, 0, done.stderr)
        result = json.loads((self.scratch / folder / "result.json").read_text())
        aside = len(list(self.scratch.glob(f"{folder}/earlier/*/replay.bin")))
        return result["eval"]["mean_return"], aside

    def test_the_folder_outlasts_the_headers_and_an_edit_is_a_change(self):
        os.environ["HOGPEN_CACHE"] = str(self.scratch / "cache")
        self.write("code/envs/once.h", HEADER % (self.scratch / "code/more.h"))
        self.write("code/more.h", "constexpr float kMore = 10;")
        self.write("code/shared/pay.h", "constexpr float kPay = 1;\n")
        self.write(
            "a.yaml",
            "{task: learn, env: 'source:code/envs/once.h', learn.algorithm: dqn, actors.count: 1,\n"
            " device: cpu, eval.final_episodes: 1}",
        )
        self.assertEqual(self.go_on("a.yaml", 16), (11, 0))
        self.write("code/shared/pay.h", "// For each step.\nconstexpr float kPay =  1;\n")
        self.assertEqual(self.go_on("a.yaml", 32), (11, 0))
        self.write("code/shared/pay.h", "constexpr float kPay = 2;\n")
        self.assertEqual(json.loads(self.hogpen("eval", "a", "--json").stdout)["mean_return"], 11)
        self.assertEqual(self.go_on("a.yaml", 48), (12, 1))

        shutil.rmtree(self.scratch / "code")
        (self.scratch / "a").rename(self.scratch / "moved")
        self.assertEqual(self.go_on("moved/config.yaml", 64, "moved"), (12, 1))


if __name__ == "__main__":
    command.main()
