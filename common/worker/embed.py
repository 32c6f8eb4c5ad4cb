"""Usage: embed.py OUTPUT FUNCTION [FILE...]

Writes C++ in which hogpen::FUNCTION() returns the files as a zip archive that Python can run. With
no files it returns the path of this Python.
"""

import io
import sys
import zipfile
from pathlib import Path

# A name that no user's module has.
_PACKAGE = "_hogpen_worker"


def _archive(files: list[Path]) -> bytes:
    members = {
        file.name
        if file.name.startswith("_hogpen")
        else f"{_PACKAGE}/{file.name}": file.read_bytes()
        for file in files
    }
    members[f"{_PACKAGE}/__init__.py"] = b""
    members["__main__.py"] = f"from {_PACKAGE}.main import main\nmain()\n".encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def main(output: Path, function: str, files: list[Path]) -> None:
    data = _archive(files) if files else bytes(Path(sys.executable))
    literal = "".join(f"\\{byte:03o}" for byte in data)
    output.write_text(
        "#include <string_view>\nnamespace hogpen {\n"
        f'std::string_view {function}() {{ return {{"{literal}", {len(data)}}}; }}\n}}\n'
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], [Path(path) for path in sys.argv[3:]])
