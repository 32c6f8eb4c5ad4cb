"""Starts the ranks of one run, as real processes over loopback."""

import os
import re
import tempfile
from functools import partial
from pathlib import Path

from tests import command
from tests.command import family, until

CORES = sorted(os.sched_getaffinity(0))


def fingerprints(text):
    return re.findall(r"fingerprint is (\w+)", text)


class RanksCase(command.CommandTest):
    def ranks(self, count, *overrides, own=lambda rank: (), config="cartpole.yaml", bound=False):
        """With `bound`, each is one of this host's, and its launcher has given it a core."""
        store = Path(tempfile.mkdtemp(dir=self.scratch), "store")
        return [
            self.start(
                config,
                f"ranks.rendezvous=file://{store}",
                "actors.count=1",
                *overrides,
                *own(rank),
                # Each has a folder, to show that only the first writes one.
                folder=self.scratch / f"rank{rank}",
                env={
                    **os.environ,
                    "GLOO_SOCKET_IFNAME": "lo",
                    "HOGPEN_SECRET": "the secret of a test",
                    "WORLD_SIZE": str(count),
                    "RANK": str(rank),
                    **({"LOCAL_WORLD_SIZE": str(count), "LOCAL_RANK": str(rank)} if bound else {}),
                },
                preexec_fn=partial(os.sched_setaffinity, 0, [CORES[rank]]) if bound else None,
            )
            for rank in range(count)
        ]

    def finish(self, ranks, status=0):
        for rank in ranks:
            rank.finish(status)
            until(lambda rank=rank: not family(rank.process.pid))
        return ranks[0]

    def assert_agree(self, ranks):
        found = [each for rank in ranks for each in fingerprints(rank.out)]
        self.assertEqual(found, found[:1] * len(ranks))
        self.assertTrue(found)
