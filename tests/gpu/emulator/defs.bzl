"""Lets the C++ compiler read the kernels' sources."""

_SOURCE = """#include "cuda_runtime_api.h"
#include "tests/gpu/emulator/language.h"
#include "{}"
"""

def _emulated_sources_impl(ctx):
    outputs = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file(source.basename.removesuffix(".cu") + ".cc")
        ctx.actions.write(output, _SOURCE.format(source.short_path))
        outputs.append(output)
    return DefaultInfo(files = depset(outputs))

emulated_sources = rule(
    doc = "Writes NAME.cc for each NAME.cu, which includes it after the emulated language.",
    implementation = _emulated_sources_impl,
    attrs = {"srcs": attr.label_list(allow_files = [".cu"])},
)
