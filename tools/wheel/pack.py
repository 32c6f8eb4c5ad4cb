"""Usage: pack.py VERSION BUNDLE METADATA README WHEEL LICENCE...

Makes a wheel of a bundle: its Python package, with the rest in that package's _bundle folder.
"""

import base64
import hashlib
import sys
import tarfile
import zipfile
from pathlib import Path

from tools.setup import pins

# The programs call no Python library, so one wheel serves every Python.
_WHEEL = (
    "Wheel-Version: 1.0\nGenerator: hogpen\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n"
)
_ENTRY_POINTS = "[console_scripts]\nhogpen = hogpen.__main__:main\n"


def _members(bundle: Path) -> dict[str, bytes]:
    members = {}
    with tarfile.open(bundle) as tar:
        for entry in tar:
            name = entry.name.removeprefix("hogpen/")
            place = (
                name.removeprefix("python/")
                if name.startswith("python/")
                else f"hogpen/_bundle/{name}"
            )
            if file := tar.extractfile(entry):
                members[place] = file.read()
    return members


def _record(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def metadata(version: str, template: Path, readme: Path) -> bytes:
    facts = {"version": version, "torch": pins.TORCH_VERSION, "readme": readme.read_text("utf-8")}
    return template.read_text().format(**facts).encode()


def write(version: str, members: dict[str, bytes], described: bytes, wheel: Path) -> None:
    info = f"hogpen-{version}.dist-info"
    members[f"{info}/METADATA"] = described
    members[f"{info}/WHEEL"] = _WHEEL.encode()
    members[f"{info}/entry_points.txt"] = _ENTRY_POINTS.encode()
    records = "".join(_record(name, data) for name, data in members.items())
    members[f"{info}/RECORD"] = f"{records}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in members.items():
            entry = zipfile.ZipInfo(name)
            runs = data.startswith((b"\x7fELF", b"#!"))
            entry.external_attr = (0o100755 if runs else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def pack(
    version: str, bundle: Path, template: Path, readme: Path, wheel: Path, *licences: Path
) -> None:
    folder = f"hogpen-{version}.dist-info/licenses"
    members = _members(bundle) | {f"{folder}/{path.name}": path.read_bytes() for path in licences}
    write(version, members, metadata(version, template, readme), wheel)


if __name__ == "__main__":
    pack(sys.argv[1], *map(Path, sys.argv[2:]))
