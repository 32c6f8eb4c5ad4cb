"""Several learners of one run, as real processes over loopback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests import command
from tests.command import until
from tests.ranks import CORES, RanksCase, fingerprints

ENDLESS = ("stop.mean_return=none", "stop.steps=1e15", "report_seconds=0.05")
# torchrun's store listens on every interface, so it gets a network that has only loopback.
ALONE = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--no-python")


def learner_of_rank(pid, rank):
    """The eldest process below `pid` that has this rank."""
    children = [
        int(child)
        for listing in Path(f"/proc/{pid}/task").glob("*/children")
        for child in listing.read_text().split()
    ]
    for child in children:
        if f"RANK={rank}".encode() in Path(f"/proc/{child}/environ").read_bytes().split(b"\0"):
            return child
    return next(filter(None, (learner_of_rank(child, rank) for child in children)), None)


class RanksTest(RanksCase):
    def test_two_ranks_solve_cartpole_with_one_result_and_the_same_weights(self):
        ranks = self.ranks(2)
        result = self.finish(ranks).result()
        self.assert_agree(ranks)
        self.assertGreaterEqual(result["eval"]["mean_return"], 475)
        self.assertEqual((result["ranks"], result["reason"]), (2, "stop.mean_return"))
        self.assertGreater(result["averaging"]["count"], 1)
        self.assertTrue(all(actor["steps"] > 0 for actor in result["actors"]))
        self.assertEqual(ranks[0].saved_steps(), result["steps"])
        self.assertFalse(ranks[1].folder.exists())

    def test_a_killed_rank_ends_the_job_and_any_number_of_ranks_resumes_it(self):
        first, second = self.ranks(2, *ENDLESS)
        until(lambda: first.under_way().metrics()[-1]["steps"] > 10_000)
        second.process.kill()
        self.finish([second], -signal.SIGKILL)
        self.assertIn("rank 0 lost another rank", self.finish([first], 1).err)
        steps = first.saved_steps()
        self.assertEqual(first.result()["steps"], steps)

        settings = ("stop.mean_return=none", f"stop.steps={steps + 100_001}", "--resume")
        ranks = self.ranks(3, *settings, "learn.update=lockstep")
        self.assertIn(f"resuming at step {steps},", self.finish(ranks).out)
        self.assert_agree(ranks)
        actors = ranks[0].result()["actors"]
        self.assertEqual(sum(actor["steps"] for actor in actors), steps + 100_001)
        self.assertEqual(actors[2]["steps"], 33_333)

        alone = self.start(
            "cartpole.yaml", *settings, f"stop.steps={steps + 200_000}", folder=first.folder
        )
        self.assertEqual(alone.finish().result()["steps"], steps + 200_000)

    def test_a_frozen_rank_ends_the_job_at_the_deadline(self):
        first, second = self.ranks(2, *ENDLESS, "deadlines.ranks=3")
        first.under_way()
        second.process.send_signal(signal.SIGSTOP)
        self.assertIn("raise deadlines.ranks", self.finish([first], 1).err)
        self.assertEqual(first.saved_steps(), first.result()["steps"])

    def test_a_signal_to_one_rank_stops_all_and_a_dead_actor_stops_none(self):
        first, second = ranks = self.ranks(2, *ENDLESS)
        first.under_way()
        actor = second.actor(0)
        os.kill(actor, signal.SIGKILL)
        until(lambda: second.actor(0, missing_ok=True) not in (actor, None))
        second.process.send_signal(signal.SIGTERM)
        result = self.finish(ranks, 143).result()
        self.assertEqual(result["status"], "interrupted")
        self.assertEqual([each["restarts"] for each in result["actors"]], [0, 1])

    def test_one_ranks_failure_is_named_by_all(self):
        first, second = ranks = self.ranks(2, *ENDLESS, "restarts.limit=0")
        first.under_way()
        os.kill(second.actor(0), signal.SIGKILL)
        self.assertIn("rank 1: hogpen-actor-0 was killed", self.finish(ranks, 1).err)

    def test_ranks_that_differ_are_refused_before_there_is_a_folder(self):
        ranks = self.ranks(2, own=lambda rank: [f"learn.gamma=0.{rank + 5}"])
        self.finish(ranks, 2)
        for rank in ranks:
            self.assertIn("rank 1 has learn.gamma=0.6, but rank 0 has learn.gamma=0.5", rank.err)
            self.assertFalse(rank.folder.exists())

    def test_all_ranks_hear_why_the_first_refuses_its_folder(self):
        self.start("cartpole.yaml", folder=self.scratch / "rank0").finish()
        ranks = self.ranks(2)
        self.finish(ranks, 2)
        self.assertRegex(ranks[1].err, "rank 0: .*--resume")

    def test_a_launch_that_makes_no_sense_is_refused(self):
        for config, variables, message in (
            ("cartpole.yaml", {"WORLD_SIZE": "2"}, "RANK is not"),
            ("cartpole.yaml", {"WORLD_SIZE": "2", "RANK": "2"}, "expected 0 to 1"),
            ("cartpole.yaml", {"WORLD_SIZE": "2", "RANK": "1", "LOCAL_RANK": "1"}, "LOCAL_WORLD"),
            ("backprop.yaml", {"WORLD_SIZE": "2", "RANK": "0"}, "only task learn"),
        ):
            with self.subTest(message):
                run = self.start(config, env={**os.environ, **variables})
                self.assertIn(message, run.finish(2).err)

    def test_restarts_that_would_lose_the_run_are_pointed_out(self):
        run = self.start("cartpole.yaml", env={**os.environ, "TORCHELASTIC_MAX_RESTARTS": "3"})
        self.assertIn("only with --out and --resume", run.finish().out)

    def test_ranks_that_are_bound_to_cores_do_not_divide_them_again(self):
        if len(CORES) < 2:
            self.skipTest("it needs two cores")
        first = self.finish(self.ranks(2, "stop.steps=1000", bound=True))
        self.assertNotIn("actors share", first.out)
        self.assertIn("pin: true", (first.folder / "config.yaml").read_text())

    def require_namespaces(self):
        probe = (*ALONE, "ip", "tuntap", "add", "mode", "tun")
        if subprocess.run(["sh", "-c", '"$@"', "sh", *probe], check=False).returncode:
            self.skipTest("it needs unshare, ip and leave to make network namespaces")

    def solve_in_a_namespace(self, *launcher):
        self.require_namespaces()
        run = (command.HOGPEN, "run", command.CONFIGS / "cartpole.yaml", "actors.count=1")
        said = subprocess.run(
            [*ALONE, *launcher, *run, "--out", self.scratch / "run"],
            env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
            stdout=subprocess.PIPE,
            text=True,
            timeout=command.PATIENCE,
            check=True,
        ).stdout
        self.assertIn("reached stop.mean_return", said)
        first, second = fingerprints(said)
        self.assertEqual(first, second)

    def test_ranks_learn_across_a_slow_link(self):
        self.solve_in_a_namespace(sys.executable, "benchmarks/slow_link.py", "0.005")

    def test_torchrun_starts_the_ranks(self):
        self.solve_in_a_namespace(*TORCHRUN, "--nproc-per-node=2", "--master-addr=127.0.0.1")

    def test_a_rank_that_is_killed_under_one_of_two_agents_is_restarted(self):
        self.require_namespaces()
        folder = self.scratch / "run"
        agent = (*TORCHRUN, "--nnodes=2", "--max-restarts=3", "--monitor-interval=0.2")
        agent += (
            "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:29400",
            "--local-addr=127.0.0.1",
        )
        run = (command.HOGPEN, "run", command.CONFIGS / "pendulum.yaml", "actors.count=1")
        run += ("stop={mean_return: none, steps: none, seconds: 3}", "report_seconds=0.05")
        both = ("sh", "-c", '"$@" & "$@" && wait $!', "sh")
        with subprocess.Popen(
            [*ALONE, *both, *agent, *run, "--out", folder, "--resume"],
            env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
            stdout=subprocess.PIPE,
            text=True,
        ) as job:
            self.addCleanup(job.kill)
            until((folder / "metrics.jsonl").exists)
            os.kill(until(lambda: learner_of_rank(job.pid, 1)), signal.SIGKILL)
            said = job.communicate(timeout=command.PATIENCE)[0]
        self.assertEqual(job.returncode, 0, said)
        result = json.loads((folder / "result.json").read_text())
        self.assertEqual((result["reason"], result["resumes"]), ("stop.seconds", 1))

    def test_ranks_meet_again_whatever_restarts_their_agents_have_counted(self):
        store = f"ranks.rendezvous=file://{self.scratch}/store"
        ranks = [
            self.start(
                "cartpole.yaml",
                store,
                "stop.steps=1000",
                env=os.environ
                | {"GLOO_SOCKET_IFNAME": "lo", "WORLD_SIZE": "2", "RANK": rank}
                | {"TORCHELASTIC_RESTART_COUNT": rank},
            )
            for rank in "01"
        ]
        self.assertEqual(self.finish(ranks).result()["steps"], 1000)


if __name__ == "__main__":
    command.main()
