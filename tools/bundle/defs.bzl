"""Packs programs, their runfiles and tests into an archive that runs from any folder."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

_TestsInfo = provider(
    "The tests in a test_suite, or one test.",
    fields = {"runfiles": "what they need", "tests": "a depset of JSON descriptions"},
)

_SECONDS = {"eternal": 3600, "long": 900, "moderate": 300, "short": 60}

def _describe(target, ctx):
    attr = ctx.rule.attr
    program = target[DefaultInfo].files_to_run.executable.short_path
    if ctx.rule.kind == "py_test":
        # Bazel's launcher names this machine's Python, so the bundle runs the script itself.
        program = ctx.rule.file.main.short_path if attr.main else program + ".py"

    def expand(text):
        return ctx.expand_location(text.replace("$(location", "$(rootpath"), attr.data)

    return json.encode({
        "args": [word for arg in attr.args for word in ctx.tokenize(expand(arg))],
        "env": {name: expand(value) for name, value in getattr(attr, "env", {}).items()},
        "exclusive": "exclusive" in attr.tags,
        "name": "//{}:{}".format(target.label.package, target.label.name),
        "program": program,
        "seconds": _SECONDS[attr.timeout],
    })

def _find_tests_impl(target, ctx):
    if ctx.rule.kind != "test_suite":
        return _TestsInfo(
            runfiles = target[DefaultInfo].default_runfiles,
            tests = depset([_describe(target, ctx)]),
        )
    members = [test[_TestsInfo] for test in ctx.rule.attr.tests + ctx.rule.attr._implicit_tests]
    return _TestsInfo(
        runfiles = ctx.runfiles().merge_all([member.runfiles for member in members]),
        tests = depset(transitive = [member.tests for member in members]),
    )

_find_tests = aspect(implementation = _find_tests_impl, attr_aspects = ["tests", "_implicit_tests"])

def _bundle_impl(ctx):
    suites = [suite[_TestsInfo] for suite in ctx.attr.tests]
    runfiles = ctx.runfiles(ctx.files.srcs).merge_all(
        [src[DefaultInfo].default_runfiles for src in ctx.attr.srcs] +
        [suite.runfiles for suite in suites],
    )
    files = {file.short_path: file for file in runfiles.files.to_list()}
    if suites:
        tests = depset(transitive = [suite.tests for suite in suites]).to_list()
        files["tests.json"] = ctx.actions.declare_file(ctx.label.name + ".tests.json")
        ctx.actions.write(files["tests.json"], "[\n{}\n]\n".format(",\n".join(sorted(tests))))
        files["run_tests"] = ctx.file._run_tests
        files.update({file.short_path: file for file in ctx.files._junit})

    manifest = ctx.actions.declare_file(ctx.label.name + ".files.json")
    ctx.actions.write(manifest, json.encode({name: file.path for name, file in files.items()}))
    archive = ctx.actions.declare_file(ctx.label.name + ".tar.gz")
    toolchain = find_cpp_toolchain(ctx)
    ctx.actions.run(
        executable = ctx.executable._pack,
        arguments = [manifest.path, toolchain.strip_executable, archive.path],
        inputs = depset([manifest] + files.values(), transitive = [toolchain.all_files]),
        outputs = [archive],
        mnemonic = "Bundle",
        progress_message = "Packing %{output}",
    )
    return DefaultInfo(files = depset([archive]))

bundle = rule(
    doc = "Makes NAME.tar.gz, whose one folder, hogpen/, is laid out like a runfiles tree.",
    implementation = _bundle_impl,
    attrs = {
        "srcs": attr.label_list(doc = "Programs and files, with runfiles.", allow_files = True),
        "tests": attr.label_list(doc = "Tests and suites, for run_tests.", aspects = [_find_tests]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_junit": attr.label(default = "//tools:junit"),
        "_pack": attr.label(default = "//tools/bundle:pack", executable = True, cfg = "exec"),
        "_run_tests": attr.label(default = "//tools/bundle:run_tests.py", allow_single_file = True),
    },
    toolchains = use_cpp_toolchain(),
)
