"""Usage: embed_page.py OUTPUT FILE...

Writes the C++ source of page.h: page.html with each {{name}} replaced by the file of that name.
"""

import base64
import gzip
import html
import re
import sys
from pathlib import Path

_END = ')hogpen_page"'


def _inline(file: Path) -> str:
    if file.name.endswith(".min.js"):
        # The browser unpacks it, so a page is 2 MB instead of 5 and costs a run only a copy.
        return base64.b64encode(gzip.compress(file.read_bytes(), mtime=0)).decode()
    text = file.read_text(encoding="utf-8")
    return html.escape(text) if file.suffix == ".txt" else text


def _function(name: str, text: str) -> str:
    if _END in text:
        sys.exit(f"the page holds {_END}, which would end its string")
    return f'std::string_view {name}() {{ return R"hogpen_page({text}{_END}; }}\n'


def main(output: Path, files: dict[str, Path]) -> None:
    def content(name: re.Match[str]) -> str:
        return _inline(files[name[1]])

    before, after = (
        re.sub(r"\{\{(.+?)\}\}", content, part)
        for part in _inline(files["page.html"]).split("{{data}}")
    )
    output.write_text(
        '#include "sweep/report/page.h"\nnamespace hogpen {\n'
        + _function("PageBeforeData", before)
        + _function("PageAfterData", after)
        + "}\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), {Path(path).name: Path(path) for path in sys.argv[2:]})
