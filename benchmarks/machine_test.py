import tempfile
import unittest
from pathlib import Path

from benchmarks import machine


def quota(groups, files):
    with tempfile.TemporaryDirectory() as root:
        files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in {"proc/self/cgroup": groups, **files}.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(f"{text}\n")
        return machine.quota_cores(Path(root))


class QuotaTest(unittest.TestCase):
    def test_the_tightest_ancestor_counts(self):
        files = {"cpu.max": "800 100", "a/cpu.max": "250 100", "a/b/cpu.max": "max 100"}
        self.assertEqual(quota("0::/a/b", files), 2.5)

    def test_version_1(self):
        files = {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}
        self.assertEqual(quota("3:cpu:/", files), 4)
        self.assertIsNone(quota("3:cpu:/", files | {"cpu/cpu.cfs_quota_us": "-1"}))


if __name__ == "__main__":
    unittest.main()
