"""Usage: embed_worker.py OUTPUT FILE...

Writes the C++ source of worker_archive.h: the files as a zip archive that Python can run.
"""

import io
import sys
import zipfile
from pathlib import Path

# A name that no user's module has.
_PACKAGE = "_hogpen_gym"


def _literal(data: bytes) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def main(output: Path, files: list[Path]) -> None:
    members = {f"{_PACKAGE}/{file.name}": file.read_bytes() for file in files}
    members[f"{_PACKAGE}/__init__.py"] = b""
    members["__main__.py"] = f"from {_PACKAGE}.main import main\nmain()\n".encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    data = buffer.getvalue()
    output.write_text(
        '#include "envs/gym/worker_archive.h"\nnamespace hogpen {\n'
        f"std::string_view WorkerArchive() {{ return {{{_literal(data)}, {len(data)}}}; }}\n"
        f"const char* BuildPython() {{ return {_literal(bytes(Path(sys.executable)))}; }}\n"
        "}\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
