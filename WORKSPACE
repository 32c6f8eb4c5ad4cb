workspace(name = "hogpen")

load("//third_party:repositories.bzl", "hogpen_repositories")

hogpen_repositories()

register_toolchains("//third_party/python:toolchain")
