"""Starts the ranks of one run, as real processes over loopback."""

import os
import re
import tempfile
from pathlib import Path

from tests import command
from tests.command import family, until


def fingerprints(text):
    return re.findall(r"fingerprint is (\w+)", text)


class RanksCase(command.CommandTest):
    def ranks(self, count, *overrides, own=lambda rank: ()):
        store = Path(tempfile.mkdtemp(dir=self.scratch), "store")
        return [
            self.start(
                "cartpole.yaml",
                f"ranks.rendezvous=file://{store}",
                "actors.count=1",
                *overrides,
                *own(rank),
                # Each has a folder, to show that only the first writes one.
                folder=self.scratch / f"rank{rank}",
                env={
                    **os.environ,
                    "GLOO_SOCKET_IFNAME": "lo",
                    "WORLD_SIZE": str(count),
                    "RANK": str(rank),
                },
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
