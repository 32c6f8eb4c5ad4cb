"""What it takes to build a module again, on a user's machine, for another PyTorch."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

_PROJECT = Label("//engines").workspace_name
_JSON = Label("@hogpen_nlohmann_json//:nlohmann_json").workspace_root + "/include/"

_PartsInfo = provider(
    "A library and those below it.",
    fields = {
        "archives": "the static libraries from outside the project",
        "headers": "the project's, private ones too",
        "objects": "of the libraries that do not call LibTorch",
        "sources": "of those that do",
    },
)

def _own_libraries(target):
    return [
        library
        for linked in target[CcInfo].linking_context.linker_inputs.to_list()
        if linked.owner == target.label
        for library in linked.libraries
    ]

def _parts_impl(target, ctx):
    deps = [dep for dep in getattr(ctx.rule.attr, "deps", []) if _PartsInfo in dep]
    archives = []
    files = []
    objects = []
    calls_libtorch = any([dep.label.workspace_name.endswith("hogpen_libtorch") for dep in deps])
    if target.label.workspace_name == _PROJECT:
        files = ctx.rule.files.srcs + ctx.rule.files.hdrs + ctx.rule.files.textual_hdrs

        # A folder_library's sources.
        for dep in ctx.rule.attr.implementation_deps:
            files += dep[CcInfo].compilation_context.headers.to_list()
        if not calls_libtorch:
            objects = [file for library in _own_libraries(target) for file in library.pic_objects]
    else:
        archives = [library.pic_static_library or library.static_library for library in _own_libraries(target)]
    own = {
        "archives": [file for file in archives if file],
        "headers": [file for file in files if file.extension == "h"],
        "objects": objects,
        "sources": [file for file in files if calls_libtorch and file.is_source and file.extension == "cc"],
    }
    return _PartsInfo(**{
        name: depset(own[name], transitive = [getattr(dep[_PartsInfo], name) for dep in deps])
        for name in own
    })

_parts = aspect(implementation = _parts_impl, attr_aspects = ["deps"])

def _module_kit_impl(ctx):
    parts = ctx.attr.module[_PartsInfo]
    root = ctx.label.workspace_root + "/"
    headers = {file.path.removeprefix(root): file for file in parts.headers.to_list()}
    for file in ctx.attr._json[CcInfo].compilation_context.headers.to_list():
        headers[file.path.removeprefix(_JSON)] = file
    listing = ctx.actions.declare_file(ctx.label.name + ".headers")
    ctx.actions.write(listing, "".join(["{}\t{}\n".format(name, headers[name].path) for name in headers]))

    source = ctx.actions.declare_file(ctx.attr.stem + ".cc")
    ctx.actions.run(
        executable = ctx.executable._join,
        arguments = [ctx.actions.args().add(source).add(listing).add_all(parts.sources)],
        inputs = depset([listing] + headers.values(), transitive = [parts.sources]),
        outputs = [source],
        mnemonic = "JoinSources",
    )

    # An archive cannot hold archives, so these become one object.
    toolchain = find_cpp_toolchain(ctx)
    outside = ctx.actions.declare_file(ctx.label.name + ".o")
    ctx.actions.run(
        executable = toolchain.ld_executable,
        arguments = [ctx.actions.args().add_all(["-r", "-o", outside, "--whole-archive"]).add_all(parts.archives)],
        inputs = depset(transitive = [parts.archives, toolchain.all_files]),
        outputs = [outside],
        mnemonic = "JoinArchives",
    )

    archive = ctx.actions.declare_file(ctx.attr.stem + ".a")
    ctx.actions.run(
        executable = toolchain.ar_executable,
        arguments = [ctx.actions.args().add("qcsD").add(archive).add_all(parts.objects).add(outside)],
        inputs = depset([outside], transitive = [parts.objects, toolchain.all_files]),
        outputs = [archive],
        mnemonic = "JoinObjects",
    )
    return DefaultInfo(files = depset([source, archive]), runfiles = ctx.runfiles([source, archive]))

module_kit = rule(
    doc = """Makes STEM.cc, of the sources that call LibTorch, and STEM.a, of the other objects.

    Those sources become one translation unit, so no two may use a name for different things.""",
    implementation = _module_kit_impl,
    attrs = {
        "module": attr.label(aspects = [_parts], mandatory = True),
        "stem": attr.string(mandatory = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_join": attr.label(default = "//engines:join_sources", executable = True, cfg = "exec"),
        "_json": attr.label(default = "//third_party/nlohmann_json"),
    },
    toolchains = use_cpp_toolchain(),
)
