"""Finds the syntax tree of a function, for the compiler.

A function of a script or a notebook reaches a worker as bytecode, and its tree travels with it.
"""

import ast
import functools
import linecache
import os
import sys
import types
import warnings

Definition = ast.FunctionDef | ast.Lambda


@functools.cache
def _definitions(text: str) -> list[Definition]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            return []
    return _within(tree)


def _within(tree: ast.AST) -> list[Definition]:
    return [node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.Lambda))]


def _text_of(file: str) -> str:
    if file == "<string>" and sys.argv[:1] == ["-c"] and "-c" in sys.orig_argv:
        return sys.orig_argv[sys.orig_argv.index("-c") + 1]
    return "".join(linecache.getlines(file))


def place_in(file: str, line: int | None) -> str:
    """For a message. cloudpickle takes the file's name from what it sends whole."""
    return f"{'your script' if file == '<dynamic-code>' else os.path.basename(file)}:{line}"


def read_now(cls: type) -> None:
    """Keeps its source as it is, in case its file is edited while this process runs."""
    codes = (each.__code__ for each in vars(cls).values() if isinstance(each, types.FunctionType))
    for file in {code.co_filename for code in codes}:
        linecache.checkcache(file)
        linecache.getlines(file)


def _defines(node: Definition, code: types.CodeType) -> bool:
    declared = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    if declared != list(code.co_varnames[: code.co_argcount]):
        return False
    if isinstance(node, ast.Lambda):
        return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno)
    first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
    return (code.co_name, code.co_firstlineno) == (node.name, first)


def _likeness(node: Definition, code: types.CodeType) -> tuple[bool, ...]:
    """Tells apart the lambdas of one line."""
    assert isinstance(node, ast.Lambda)
    outer = compile(ast.Expression(node), code.co_filename, "eval")
    own = next(each for each in outer.co_consts if isinstance(each, types.CodeType))
    names = {*code.co_names, *code.co_freevars}
    return set(own.co_names) == names, own.co_consts == code.co_consts, own.co_code == code.co_code


def text_of(code: types.CodeType) -> str | None:
    tree = tree_of(code)
    return None if tree is None else ast.dump(tree)


def tree_of(code: types.CodeType) -> Definition | None:
    return _tree_of(code, code.co_filename)


@functools.cache
def _tree_of(code: types.CodeType, file: str) -> Definition | None:
    # _rebuilding.keep_tree has put these here.
    sent = [tree for name, tree in vars(sys).get("hogpen_trees", ()) if name == file]
    found = [node for tree in sent for node in _within(tree) if _defines(node, code)]
    found = found or [node for node in _definitions(_text_of(file)) if _defines(node, code)]
    if len(found) > 1 and code.co_name == "<lambda>":
        return max(found, key=lambda node: _likeness(node, code))
    return found[0] if found else None
