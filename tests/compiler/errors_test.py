"""What cannot be compiled, or goes wrong once it is, names its line and its cause."""

from unittest import mock

import gymnasium
import hogpen

from tests.command import main
from tests.compiler.harness import CompilerTest, compiler_for

STATE = """
self.a, self.small, self.n = np.zeros(3), np.zeros(2, np.int8), 3
self.items, self.names = [], {}
"""


class ErrorsTest(CompilerTest):
    def assert_refused(self, cases, **parts):
        for line, cause in cases.items():
            with self.subTest(line):
                message = self.refusal(self.subject(line, STATE, **parts))
                self.assertTrue(message.startswith(self.line_of(line) + ": "), message)
                self.assertIn(cause, message)

    def test_what_cannot_be_compiled_says_what_to_write(self):
        self.assert_refused(
            {
                "self.x = np.fft.fft(self.a)": "fft() cannot be compiled",
                "self.x = time.time()": "call it in __init__",
                "self.names[self.steps] = 1": "use an array",
                "self.x = np.zeros(self.steps)": "give it a fixed size",
                "self.x = self.a[action / 2]": "put int() around it",
                "SHARED[0] += 1": "give each environment its own",
                "Subject.count = action": "keep the value in an attribute of self",
                "np.random.seed(3)": "draw from self.np_random",
                "self.x = (f := lambda n: n and f(n - 1))(self.steps)": "write it as a loop",
            },
            before="import time; SHARED = [0]",
        )

    def test_a_fault_is_found_before_training(self):
        self.assert_refused(
            {
                "self.a[action] = 1": "an index is out of bounds",
                "self.small += 50": "an integer overflows int8",
                "self.n *= self.n": "an integer overflows 64 bits",
                "self.x = 1 / action": "there is a division by zero",
                "self.x = math.sqrt(action - 1)": "outside the function's domain",
                "self.x = {0: 1, 1: 2}[action]": "a dict lacks a key",
                "assert self.steps < 9": "an assertion fails",
                "self.x = self.a + self.a[: action % 2 + 2]": "do not fit",
                "self.x = [k for k in range(action)][0]": "an index is out of bounds",
            }
        )

    def test_a_fault_that_comes_late_has_its_code(self):
        compiled = compiler_for(self.subject("self.a[self.steps // 500] += 1", STATE, length=2000))
        both = compiled.check()
        with self.assertRaisesRegex(Exception, f"{self.line_of('500')}: an index is out of bounds"):
            while True:
                both._step()

    def test_two_names_for_what_is_changed_in_place_are_refused(self):
        for reset in ("self.a = self.b = np.zeros(3)", "self.a = self.b = START"):
            subject = self.subject("self.a[0] += self.b[0]", reset, before="START = np.zeros(3)")
            message = self.refusal(subject)
            self.assertIn(self.line_of("+= self.b"), message)
            self.assertIn("copy", message)

    def test_a_difference_names_the_attribute_and_both_values(self):
        # The compiler takes this table for one that nothing writes.
        init = "self.table = np.zeros(2); self.view = memoryview(self.table)"
        subject = self.subject("self.x = self.table[0] + action * 0", init=init)
        compiled = compiler_for(subject)
        self.assertTrue(compiled.traced)
        compiled._envs[0].view[0] = 5
        with self.assertRaisesRegex(Exception, r"step\(\), self.x is 5.0 in Python, but 0.0 when"):
            compiled.check()

    def test_a_list_that_outgrows_its_room_is_a_fault(self):
        step = "self.items += [action] * 30; self.x = self.items[-1]"
        self.assertIn("a deque with a maxlen", self.refusal(self.subject(step, STATE, length=99)))

    def test_a_wrapper_that_cannot_be_compiled_is_not_dropped(self):
        module = self.module("""
            import time
            class Timed(gymnasium.RewardWrapper):
                def reward(self, reward):
                    return reward + time.time()
        """)
        message = self.refusal(lambda: module.Timed(gymnasium.make("CartPole-v1")))
        self.assertIn(self.line_of("time.time()"), message)

    def test_a_large_state_stays_on_the_host_and_names_its_line(self):
        subject = self.subject("self.map[action] += 1", "self.map = np.zeros(200_000)")
        files = compiler_for(subject).files(for_gpu=True)
        self.assertIsNone(files["device"])
        self.assertIn(f"{self.line_of('200_000')} has an array of 1562 KiB", files["host_only"])

    def test_a_failure_of_the_gpus_compiler_leaves_the_class_on_the_host(self):
        with mock.patch("hogpen._compiler.device.compile_ltoir", side_effect=OSError("no NVVM")):
            files = compiler_for(self.subject("pass")).files(for_gpu=True)
        self.assertEqual((files["device"], files["host_only"]), (None, "numba-cuda fails: no NVVM"))

    def test_the_decorator_takes_only_an_environments_class(self):
        cls = type("Plain", (gymnasium.Env,), {})
        self.assertIs(hogpen.compiled(cls), cls)
        for other in (dict, lambda: cls(), cls()):
            self.assertRaisesRegex(hogpen.UsageError, "gymnasium.Env", hogpen.compiled, other)


if __name__ == "__main__":
    main()
