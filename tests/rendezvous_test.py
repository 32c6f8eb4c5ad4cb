"""Ranks listen only where they are told to, and only those with the secret join. On loopback."""

import contextlib
import datetime
import os
import signal
import socket
import struct
from pathlib import Path

from torch import distributed

from tests import command
from tests.command import family, until
from tests.ranks import RanksCase

LISTENING = "0A"


def listening(pid):
    """The (address, port) of each listening socket in the session that `pid` leads."""
    held = set()
    for member in family(pid):
        for link in Path(f"/proc/{member}/fd").iterdir():
            with contextlib.suppress(OSError):
                held.add(os.readlink(link))
    found = set()
    for name, kind in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        table = Path(f"/proc/{pid}/net/{name}")
        for fields in map(str.split, table.read_text().splitlines()[1:] if table.exists() else ()):
            if fields[3] == LISTENING and f"socket:[{fields[9]}]" in held:
                address, port = fields[1].split(":")
                words = [int(address[at : at + 8], 16) for at in range(0, len(address), 8)]
                packed = struct.pack(f"={len(words)}I", *words)
                found.add((socket.inet_ntop(kind, packed), int(port, 16)))
    return found


class RendezvousTest(RanksCase):
    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def rank(self, index, *overrides, **variables):
        inherited = os.environ.keys() - {"GLOO_SOCKET_IFNAME", "HOGPEN_SECRET"}
        place = {"WORLD_SIZE": "2", "RANK": str(index), "HOME": str(self.scratch)}
        store = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(self.port)}
        return self.start(
            "cartpole.yaml",
            *("actors.count=1", "stop={mean_return: none, steps: 1e15}", "report_seconds=0.05"),
            *overrides,
            env={name: os.environ[name] for name in inherited} | place | store | variables,
        )

    def stop(self, ranks):
        ranks[0].process.send_signal(signal.SIGTERM)
        self.assertGreater(self.finish(ranks, 143).result()["steps"], 0)

    def test_the_store_and_gloo_listen_only_on_the_given_address(self):
        for host, overrides in (
            ("127.0.0.1", ()),
            ("127.0.0.2", (f"ranks.rendezvous=tcp://127.0.0.2:{self.port}",)),
        ):
            with self.subTest(host):
                ranks = [self.rank(index, *overrides) for index in range(2)]
                ranks[0].under_way()
                first, second = (listening(rank.process.pid) for rank in ranks)
                self.assertIn((host, self.port), first)
                self.assertEqual((len(first), len(second)), (2, 1))
                self.assertEqual({address for address, _ in first | second}, {host})
                self.stop(ranks)
        self.assertEqual((self.scratch / ".config/hogpen/secret").stat().st_mode & 0o777, 0o600)

    def test_a_stranger_is_kept_out_and_the_right_rank_still_joins(self):
        ours = {"HOGPEN_SECRET": "the secret of this run"}
        first, stranger = self.rank(0, **ours), self.rank(1, HOGPEN_SECRET="that of another run")
        self.assertIn("a rank 1 with another secret is kept out", first.process.stderr.readline())
        self.assertFalse((first.folder / "config.yaml").exists())
        second = self.rank(1, **ours)
        first.under_way()
        stranger.process.terminate()
        self.assertNotIn("fingerprint", stranger.finish(-signal.SIGTERM).out)
        self.stop([first, second])

    def launchers_store(self):
        """As torchrun has one, but on loopback."""
        listener = socket.create_server(("127.0.0.1", self.port))
        return distributed.TCPStore(
            "127.0.0.1",
            self.port,
            is_master=True,
            timeout=datetime.timedelta(seconds=command.PATIENCE),
            wait_for_workers=False,
            master_listen_fd=listener.detach(),
        )

    def test_a_launchers_store_is_used_and_never_holds_the_secret(self):
        store, secret = self.launchers_store(), "the secret of this run"
        variables = {"TORCHELASTIC_USE_AGENT_STORE": "True", "HOGPEN_SECRET": secret}
        ranks = [self.rank(index, **variables) for index in range(2)]
        ranks[0].under_way()
        self.assertEqual([len(listening(rank.process.pid)) for rank in ranks], [1, 1])
        for key in store.list_keys():
            self.assertNotIn(secret.encode(), key.encode() + store.get(key))
        self.stop(ranks)

    def test_an_entry_that_someone_else_has_written_is_not_believed(self):
        store, variables = self.launchers_store(), {"TORCHELASTIC_USE_AGENT_STORE": "True"}
        first = self.rank(0, **variables)
        until(lambda: store.check(["hogpen/arrived/0"]))
        for key in store.list_keys():
            store.set(key, b"x" * 48)
        self.rank(1, **variables)
        self.assertIn("without the ranks' secret has written", first.finish(1).err)

    def test_ranks_without_a_home_still_meet(self):
        homeless = {"HOME": os.devnull, "TMPDIR": str(self.scratch)}
        ranks = [self.rank(index, **homeless) for index in range(2)]
        ranks[0].under_way()
        self.stop(ranks)

    def test_a_weak_secret_and_a_taken_port_are_named(self):
        self.assertIn("16 characters or more", self.rank(0, HOGPEN_SECRET="short").finish(1).err)
        with socket.create_server(("127.0.0.1", self.port)):
            self.assertIn(
                f"cannot listen on 127.0.0.1, port {self.port}", self.rank(0).finish(1).err
            )


if __name__ == "__main__":
    command.main()
