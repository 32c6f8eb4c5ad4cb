"""Usage: join_sources.py OUTPUT HEADER_LIST SOURCE...

Joins the sources into one, with the text of each listed header in place of its first #include.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

_INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def _lines(name: str, path: str, headers: dict[str, str], seen: set[str]) -> Iterator[str]:
    yield f'#line 1 "{name}"'
    for number, line in enumerate(Path(path).read_text("utf-8").splitlines(), 1):
        include = _INCLUDE.match(line)
        if include is None or include[1] not in headers:
            yield line
            continue
        if include[1] not in seen:
            seen.add(include[1])
            yield from _lines(include[1], headers[include[1]], headers, seen)
        yield f'#line {number + 1} "{name}"'


def main(output: str, header_list: str, *sources: str) -> None:
    """The list has a line for each header: its name in an #include, a tab, and its path."""
    headers = dict(line.split("\t") for line in Path(header_list).read_text().splitlines())
    seen: set[str] = set()
    lines = [line for source in sources for line in _lines(source, source, headers, seen)]
    Path(output).write_text("\n".join([*lines, ""]), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
