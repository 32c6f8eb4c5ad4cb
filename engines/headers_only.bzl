"""Lets a target read a library's headers without linking it."""

def _headers_only_impl(ctx):
    return CcInfo(compilation_context = ctx.attr.library[CcInfo].compilation_context)

headers_only = rule(
    implementation = _headers_only_impl,
    attrs = {"library": attr.label(providers = [CcInfo], mandatory = True)},
)
