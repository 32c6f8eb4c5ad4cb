"""The version of everything that the set-up installs. Changing one installs afresh."""

BAZEL_VERSION = "7.7.1"
TORCH_VERSION = "2.11.0"

# PyPI.
PYTHON = (
    f"torch=={TORCH_VERSION}",
    # For the Python package.
    "numpy==2.2.6",
    "packaging==25.0",
    "safetensors==0.6.2",
    # For hogpen.train, tables of metrics, searches and MP4 files.
    "av==17.1.0",
    "cloudpickle==3.1.3",
    "optuna==5.1.0",
    "pandas==2.3.3",
    "tqdm==4.70.2",
    # For running the notebook, as the tests do, and for its plot and the benchmarks'.
    "ipykernel==7.3.0",
    "matplotlib==3.10.9",
    "nbclient==0.11.0",
    # For writing ONNX files, and running them as the tests do.
    "onnx==1.22.0",
    "onnxruntime==1.23.2",
    "onnxscript==0.7.2",
    # For its feature extractors, which the tests export.
    "stable-baselines3==2.9.2",
    # For Gymnasium's environments, and pictures of them.
    "ale-py==0.12.1",
    "gymnasium==1.4.0",
    "minatar==1.0.15",
    "pygame-ce==2.5.8",
    # For @hogpen.compiled. NVVM is no newer than torch's nvJitLink, which reads its output.
    "cuda-core==1.3.1; python_version >= '3.11'",
    "llvmlite==0.50.0",
    "numba==0.68.1",
    "numba-cuda==0.30.4",
    "nvidia-nvvm==13.0.88",
    # For recorded demonstrations.
    "h5py==3.16.0",
    "minari==0.6.0",
    # For several agents.
    "mpe2==1.2.0",
    "pettingzoo==1.28.0",
    # For reading a run's files and the schema, as the tests do.
    "jsonschema==4.26.0",
    "pillow==12.3.0",
    "pyyaml==6.0.5",
    "tensorboard==2.22.0",
)
CONDA_CLIENT = ("py-rattler==0.30.0",)
AUDITWHEEL = ("auditwheel==6.8.2", "patchelf==0.19.3.0")
# Only for the plotly.js in its wheel, which reports embed.
PLOTLY = "plotly==6.3.1"

# conda-forge.
BAZEL = (f"bazel=={BAZEL_VERSION}", "openjdk==25.0.2")
LIBRARIES = (
    "cli11==2.5.0",
    # The version among torch's own headers, so that it does not matter which copy a file finds.
    "fmt==12.1.0",
    "gmock==1.17.0",
    "gtest==1.17.0",
    "libboost-headers==1.88.0",
    "nlohmann_json==3.12.0",
    "yaml-cpp-static==0.8.0",
    "zlib==1.3.1",
)

# A Bazel of the user's serves from this version (the first that trims its disk cache) up to 8,
# which drops the built-in rules that this workspace relies on.
OLDEST_BAZEL = (7, 4)

# Debian: Bazel's name for a repository, then its package, upstream version and folder.
BAZEL_RULES = {
    "rules_cc": ("bazel-rules-cc", "0.0.4", "usr/share/bazel/rules/cc"),
    "bazel_skylib": ("bazel-skylib", "1.0.3", "usr/share/bazel/tools/skylib"),
}

# tools/lint, from conda-forge and from PyPI. clang-22 holds the compiler's own headers.
NATIVE_LINTERS = (
    "buildifier==8.5.1",
    "clang-22==22.1.0",
    "clang-tools==22.1.0",
    "shellcheck==0.11.0",
)
PYTHON_LINTERS = ("mypy==1.19.1", "ruff==0.15.9", "types-tqdm==4.70.0.20261217", *CONDA_CLIENT)
