"""A GPU or a driver that is too old is refused before any kernel runs."""

import os

from tests import command


class OldGpuTest(command.CommandTest):
    def check(self, *overrides, **emulated):
        variables = {f"EMULATED_{name.upper()}": str(value) for name, value in emulated.items()}
        done = self.hogpen(
            "check", command.CONFIGS / "catch.yaml", *overrides, env=os.environ | variables
        )
        return done.returncode, done.stdout + done.stderr

    def test_each_is_told_what_it_needs(self):
        for overrides, emulated, status, message in (
            (["device=cuda"], {"driver": 12040}, 2, "for CUDA 12.4, and hogpen needs one for 13.0"),
            (["device=auto"], {"driver": 12040}, 0, "device: cpu"),
            (["device=cuda"], {"architecture": 70}, 2, "capability 7.0, and it takes 7.5 or more"),
            (["device=auto"], {"architecture": 70}, 0, "device: cpu"),
            (["device=cuda", "engine=fused"], {"architecture": 75}, 2, "takes 8.0.*engine=torch"),
            (["device=cuda"], {"architecture": 75}, 0, "engine: torch"),
            (["device=cuda"], {"architecture": 80}, 0, "engine: fused"),
        ):
            with self.subTest(overrides=overrides, emulated=emulated):
                code, said = self.check(*overrides, **emulated)
                self.assertEqual(code, status, said)
                self.assertRegex(said, message)


if __name__ == "__main__":
    command.main()
