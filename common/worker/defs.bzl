"""Embeds a Python worker's source in the program."""

def worker_archive(name, function, srcs):
    """Makes NAME.cc, which defines `std::string_view hogpen::FUNCTION()`.

    Args:
      name: The target.
      function: Returns the archive, for PythonWorker::Launch.
      srcs: The worker's modules. It starts at main() in main.py, and can import _hogpen_owner.
    """
    native.genrule(
        name = name,
        srcs = srcs + ["//common/worker:_hogpen_owner.py"],
        outs = [name + ".cc"],
        cmd = "$(execpath //common/worker:embed) $@ {} $(SRCS)".format(function),
        tools = ["//common/worker:embed"],
    )
