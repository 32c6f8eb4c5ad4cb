"""That a simulator which exists once in a process gets a process for each copy."""

from tests.command import main
from tests.worker.short_runs import PythonEnvTest

NOTE = "a process of its own"


class SharingTest(PythonEnvTest):
    def test_copies_that_would_disturb_each_other_score_as_one_does(self):
        for env, kwargs in (
            ("gym:sharers:Clock", {}),
            ("gym:sharers:clocks", {}),
            ("pettingzoo:sharers:Table", {}),
            ("gym:sharers:Exclusive", {"how": "displaces"}),
        ):
            with self.subTest(env):
                run = self.learn(env, **kwargs)
                self.assert_scores(run, 20)
                self.assertEqual(run.result()["mean_length_100"], 20)
                self.assertEqual({line["info"].get("one", 1) for line in run.metrics()}, {1})
                self.assertIn(NOTE, run.out)

    def test_a_process_for_each_copy_changes_nothing_that_is_learned(self):
        shared, apart = self.learn("gym:sharers:Own"), self.learn("gym:sharers:Screen")
        self.assertEqual((NOTE in shared.out, NOTE in apart.out), (False, True))
        self.assertEqual(shared.weights(), apart.weights())

    def test_every_way_of_sharing_is_found(self):
        for name, kwargs, cause in (
            ("NoisyClock", {}, "change each other's episodes"),
            ("singleton", {}, "the same object"),
            ("Exclusive", {"how": "raises"}, "raise RuntimeError"),
            ("Exclusive", {"how": "exits"}, "crashes or hangs"),
            ("Exclusive", {"how": "hangs"}, "crashes or hangs"),
        ):
            with self.subTest(name=name, kwargs=kwargs):
                self.assertIn(cause, self.check(f"gym:sharers:{name}", **kwargs))

    def test_chance_and_counters_raise_no_alarm(self):
        for source in (
            *("numpy", "random", "seeded", "unseeded", "clock", "coin", "rare"),
            *("number", "curriculum"),
        ):
            with self.subTest(source):
                self.assertNotIn(NOTE, self.check("gym:sharers:Harmless", source=source))
        self.assertNotIn(NOTE, self.check("gym:sharers:Levels"))


if __name__ == "__main__":
    main()
