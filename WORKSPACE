workspace(name = "hogpen")

# Bazel's built-in tools load three macros from rules_python; the real one would be a download.
local_repository(
    name = "rules_python",
    path = "third_party/rules_python",
)

load("//third_party:repositories.bzl", "hogpen_repositories")

hogpen_repositories()

register_toolchains("//third_party/python:toolchain")
