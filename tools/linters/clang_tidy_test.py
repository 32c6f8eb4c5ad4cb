import tempfile
import unittest
from pathlib import Path

from tools.linters.clang_tidy import cache_key
from tools.linters.compile_commands import Command, parse
from tools.linters.sources import with_includes

FILES = {
    "a/a.cc": '#include "a/a.h"\n',
    "a/a.h": '#include "inner.h"\n#include <vector>\n',
    "a/inner.h": '#include "a/a.h"\n',
    "a/unrelated.h": "",
}


def key(changes=None, flags=("-std=c++20",), context=("checks",)):
    """The key of a/a.cc in a new checkout of FILES."""
    with tempfile.TemporaryDirectory() as root:
        Path(root, "a").mkdir()
        for name, text in (FILES | (changes or {})).items():
            Path(root, name).write_text(text)
        source = Path("a/a.cc")
        return cache_key(context, Command(source, flags), with_includes(source, [Path(root)]))


class ClangTidyTest(unittest.TestCase):
    def test_key_ignores_the_checkouts_path_and_unrelated_files(self):
        self.assertEqual(key(), key({"a/unrelated.h": "int x;"}))

    def test_key_follows_indirect_includes_flags_and_configuration(self):
        keys = {key(), key({"a/inner.h": "int x;"}), key(flags=("-DX",)), key(context=("other",))}
        self.assertEqual(len(keys), 4)

    def test_keeps_the_flags_that_change_meaning(self):
        line = "gcc -O2 -mavx2 -MF a.d -DX=1 -iquote . -Ia -fno-canonical-system-headers -c a.cc"
        expected = Command(Path("a.cc"), ("-mavx2", "-DX=1", "-iquote", ".", "-I", "a"))
        self.assertEqual(parse(line.split()), expected)


if __name__ == "__main__":
    unittest.main()
