"""Usage: pack.py MANIFEST STRIP ARCHIVE

Packs the files of MANIFEST (JSON: name in the bundle -> path) with their programs stripped. The
same files always give the same bytes.
"""

import gzip
import json
import posixpath
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path


def _expanded(files: dict[str, str]) -> dict[str, str]:
    """With each folder, such as the wheel's, replaced by its files."""
    return {
        str(name / path.relative_to(source)): str(path)
        for name, source in files.items()
        for path in (Path(source), *Path(source).rglob("*"))
        if path.is_file()
    }


def pack(files: dict[str, str], strip: str, archive: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        gzip.GzipFile(archive, "wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as tar,
    ):
        for name, source in sorted(_expanded(files).items()):
            path = Path(source)
            with path.open("rb") as file:
                magic = file.read(4)
            if magic == b"\x7fELF":
                path = Path(scratch, "stripped")
                subprocess.run([strip, "--strip-unneeded", "-o", str(path), source], check=True)
            # Another repository's file is named ../REPOSITORY/..., and lands beside hogpen/.
            entry = tarfile.TarInfo(posixpath.normpath(f"hogpen/{name}"))
            entry.size = path.stat().st_size
            entry.mode = 0o755 if magic.startswith((b"\x7fELF", b"#!")) else 0o644
            with path.open("rb") as file:
                tar.addfile(entry, file)


if __name__ == "__main__":
    pack(json.loads(Path(sys.argv[1]).read_text()), sys.argv[2], Path(sys.argv[3]))
