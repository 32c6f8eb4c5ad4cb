"""Gives each peer a virtual environment of its own, which borrows this Python's PyTorch."""

import importlib.util
import subprocess
import sys
import sysconfig
from pathlib import Path

from benchmarks.child import ROOT, MeasurementError

PACKAGES = {
    "sb3": ("stable-baselines3==2.9.2",),
    "physics": ("stable-baselines3==2.9.2", "mujoco==3.3.7", "imageio", "box2d==2.3.10"),
    "memory": ("sb3-contrib==2.9.2", "minigrid==3.3.0", "popgym==1.0.7"),
    "envpool": ("envpool==1.2.5",),
    "playground": ("playground==0.2.0", "mujoco==3.6.0", "mujoco-mjx==3.6.0", "jax[cuda13]"),
    "sbx": ("sbx-rl==0.28.0",),
    "rltools": ("rltools[mkl]==2.2.1",),
    "sample_factory": ("sample-factory==2.1.1",),
}
# Of those that may as well be this Python's own.
_MODULES = {
    "physics": ("stable_baselines3", "mujoco", "Box2D"),
    "memory": ("sb3_contrib", "minigrid", "popgym"),
    "playground": ("mujoco_playground", "jax"),
}


def python_of(peer: str) -> Path:
    """Installs the peer if need be."""
    if peer in _MODULES and all(map(importlib.util.find_spec, _MODULES[peer])):
        return Path(sys.executable)
    if not (ROOT / "tools/setup").exists():
        raise MeasurementError("peers are installed from a checkout, and this is a bundle")
    from tools.setup.cache import ensure

    borrowed = sysconfig.get_path("purelib")

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        # A peer's own versions of other packages come first on the path.
        (next(folder.glob("lib/python*/site-packages")) / "borrowed.pth").write_text(borrowed)
        pip = [str(folder / "bin/python"), "-m", "pip", "install", *PACKAGES[peer]]
        done = subprocess.run(pip, capture_output=True, text=True, check=False)
        if done.returncode:
            causes = [line.strip() for line in done.stderr.splitlines() if "Error" in line]
            raise MeasurementError("\n".join(["pip cannot install it here", *causes[-2:]]))

    return ensure(f"peer-{peer}", [*PACKAGES[peer], borrowed], install) / "bin/python"
