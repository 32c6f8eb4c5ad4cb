"""Gives a wheel the oldest manylinux tag that its programs allow."""

# The modules take these from the user's PyTorch, which hogpen finds and loads before them.
_FROM_PYTORCH = ["libtorch*", "libc10*", "libcudart*", "libcupti*"]

def _manylinux_impl(ctx):
    # A folder, as the file's name is not known beforehand.
    folder = ctx.actions.declare_directory("dist")
    arguments = ctx.actions.args().add("repair").add("--only-plat")
    arguments.add_all(_FROM_PYTORCH, before_each = "--exclude")
    ctx.actions.run(
        executable = ctx.file._auditwheel,
        arguments = [arguments, "--wheel-dir", folder.path, ctx.file.wheel.path],
        inputs = [ctx.file.wheel],
        outputs = [folder],
        use_default_shell_env = True,
        mnemonic = "Auditwheel",
    )
    return DefaultInfo(files = depset([folder, ctx.file.wheel]), runfiles = ctx.runfiles([folder]))

manylinux = rule(
    implementation = _manylinux_impl,
    attrs = {
        "wheel": attr.label(allow_single_file = [".whl"], mandatory = True),
        "_auditwheel": attr.label(default = "//third_party/auditwheel", allow_single_file = True),
    },
)
