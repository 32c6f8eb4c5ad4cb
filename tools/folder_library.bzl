"""One C++ library for a folder, compiled as a unity build. See docs/building.md."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _unity_sources_impl(ctx):
    units = []

    # .bazelrc and tools/linters/compile_commands.py know a unit by its suffix.
    for suffix, sources in {".cold.unity.cc": ctx.files.cold, ".unity.cc": ctx.files.srcs}.items():
        if sources:
            unit = ctx.actions.declare_file(ctx.attr.stem + suffix)
            labels = [source.owner for source in sources]
            lines = ['#include "{}/{}"\n'.format(label.package, label.name) for label in labels]
            ctx.actions.write(unit, "".join(lines))
            units.append(unit)

    context = cc_common.create_compilation_context(headers = depset(ctx.files.cold + ctx.files.srcs))
    return [DefaultInfo(files = depset(units)), CcInfo(compilation_context = context)]

_unity_sources = rule(
    doc = """Writes one file that includes all of `srcs`, and one that includes all of `cold`.

    As a library's dependency, it declares those sources as headers.""",
    implementation = _unity_sources_impl,
    attrs = {
        "cold": attr.label_list(allow_files = [".cc"]),
        "srcs": attr.label_list(allow_files = [".cc"]),
        "stem": attr.string(mandatory = True),
    },
)

def folder_library(name, include = ["**"], exclude = [], cold = [], srcs = [], copts = [], **kwargs):
    """A cc_library of the .cc and .h files of this folder, and of subfolders without a BUILD file.

    The sources become one translation unit, so no two of them may use one name for different
    things, even in anonymous namespaces.

    Args:
      name: The target.
      include: Glob patterns, for a library of only some of the files.
      exclude: Glob patterns of files that belong to other targets.
      cold: Glob patterns of sources in which a run spends little time. They become a second unit,
        which is optimized less and so compiles sooner.
      srcs: Generated or excluded sources, which are compiled one by one.
      copts: Further options for the compiler.
      **kwargs: For cc_library.
    """
    files = native.glob(include, exclude = exclude)
    sources = [file for file in files if file.endswith(".cc")]
    cold_files = native.glob(cold) if cold else []

    unity = name + "_unity"
    _unity_sources(
        name = unity,
        stem = name,
        srcs = [file for file in sources if file not in cold_files],
        cold = [file for file in sources if file in cold_files],
        testonly = kwargs.get("testonly"),
        visibility = ["//visibility:private"],
    )
    cc_library(
        name = name,
        srcs = [unity] + srcs,
        hdrs = [file for file in files if file.endswith(".h")],
        # GCC takes an included source for a header, where a member of a local type is a mistake.
        copts = ["-Wno-subobject-linkage"] + copts,
        # As textual_hdrs, the sources would be in the cache key of every library above this one.
        implementation_deps = [unity] + kwargs.pop("implementation_deps", []),
        **kwargs
    )
