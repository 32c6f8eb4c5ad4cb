"""Usage: conda_install.py DOWNLOADS PREFIX PACKAGE...

Installs conda-forge packages. Runs in the virtual environment that has py-rattler.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(downloads: Path, prefix: Path, packages: list[str]) -> None:
    records = await rattler.solve(
        [os.environ.get("HOGPEN_CONDA_CHANNEL") or "conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    # py-rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(0)
