"""Stands in for the Java toolchains that Bazel 7 registers in every workspace, by registering none."""

JDK_BUILD_TEMPLATE = ""

def _nothing(**_):
    pass

local_java_repository = _nothing
rules_java_dependencies = _nothing
rules_java_toolchains = _nothing
