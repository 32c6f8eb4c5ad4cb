"""Builds the kernel sources for one instruction set."""

load("//tools:folder_library.bzl", "folder_library")

def kernel_library(name, title, lanes, copts = [], **kwargs):
    """Defines hogpen::cpu::<name>::kKernels.

    Args:
      name: The target, and the namespace of everything in it.
      title: The instruction set's name, for people.
      lanes: Floats in a vector.
      copts: The flags that enable the instruction set.
      **kwargs: For folder_library.
    """
    folder_library(
        name = name,
        exclude = ["kernels.h"],
        copts = [
            "-O3",
            "-ffp-contract=fast",
            "-fno-math-errno",
        ] + copts,
        local_defines = [
            "HOGPEN_ISA=" + name,
            "HOGPEN_ISA_NAME='\"{}\"'".format(title),
            "HOGPEN_LANES={}".format(lanes),
        ],
        deps = [":kernels"],
        **kwargs
    )
