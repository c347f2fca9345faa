"""The names that generated classes already have, read from the code that gives them.

The runtime is read as text, since importing it would import numpy in every build.
"""

from __future__ import annotations

import ast
import functools
import os
import re
from collections.abc import Iterator, Sequence

from .environment import template_source

_RUNTIME = os.path.join(os.path.dirname(os.path.dirname(__file__)), "runtime")
# The file and name of each runtime class that a generated class inherits from.
_STRUCT_CLASSES = (
    ("structs/values.py", "_StructClass"),
    ("structs/values.py", "StructValue"),
    ("structs/values.py", "SizedStruct"),
    ("structs/arrays.py", "TypedArray"),
)
_GROUP_CLASSES = (
    ("gpu/binding/layouts.py", "GroupBase"),
    ("gpu/binding/group.py", "Group"),
)
_EXTENTS = ("threads", "workgroups")
"""Keywords of `run`, beside which a dynamic variable's name is one too."""

_OF_STANDARD_LIBRARY = """
_fields_ _pack_ _layout_ _align_ _anonymous_ _abstract_ _swappedbytes_ _objects _b_base_
_HAS_DEFAULT_FACTORY _is_protocol
"""
"""ctypes, dataclasses and typing give these a meaning."""
_METHOD = re.compile(
    r"^( +)def (?!__init__\b)(\w+)\(.*\n(?:\1[ )].*\n|\n)*", re.MULTILINE
)
"""Only its name matters, and its body would take most of the time to parse."""
_DEFINITION = re.compile(r"def (\w+)\((.*?)\) ->", re.DOTALL)


def _parse(path: str, name: str) -> ast.ClassDef:
    with open(os.path.join(_RUNTIME, path), encoding="utf-8") as file:
        text = re.search(
            rf"^class {name}\b.*\n(?:[ )].*\n|\n)*", file.read(), re.MULTILINE
        )
    assert text, f"the runtime's {path} has no class {name}"
    (found,) = ast.parse(_METHOD.sub(r"\1def \2(): ...\n", text[0])).body
    assert isinstance(found, ast.ClassDef)
    return found


def _attributes(statements: Sequence[ast.stmt]) -> Iterator[str]:
    """Of a class with this body, and those that its constructor gives an instance."""
    for statement in statements:
        if isinstance(statement, ast.If):
            yield from _attributes([*statement.body, *statement.orelse])
        elif isinstance(statement, ast.FunctionDef):
            yield statement.name
            for node in ast.walk(statement) if statement.name == "__init__" else ():
                match node:
                    case ast.Attribute(ast.Name("self"), name, ast.Store()):
                        yield name
        else:
            match statement:
                case ast.Assign([ast.Name("__slots__")], slots):
                    yield from ast.literal_eval(slots)
                case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    yield name


def _attributes_of(classes: Sequence[tuple[str, str]]) -> frozenset[str]:
    return frozenset(name for c in classes for name in _attributes(_parse(*c).body))


def _in_signatures(template: str) -> frozenset[str]:
    """The functions that a template defines, and the parameters that it always has."""
    found: set[str] = set()
    for name, parameters in _DEFINITION.findall(template_source(template)):
        found.add(name)
        found.update(re.findall(r"(?:^|,)\s*\**(\w+):", parameters, re.MULTILINE))
    return frozenset(found)


def parameters_in(template: str) -> list[str]:
    """Those that stand on lines of their own."""
    return re.findall(r"^ +(\w+): ", template_source(template), re.MULTILINE)


@functools.cache
def on_structs() -> frozenset[str]:
    """What a member cannot be called."""
    return _attributes_of(_STRUCT_CLASSES).union(_OF_STANDARD_LIBRARY.split())


@functools.cache
def on_groups() -> frozenset[str]:
    """What a variable cannot be called."""
    return _attributes_of(_GROUP_CLASSES).union(
        _in_signatures("groups.py.jinja"), _EXTENTS
    )


@functools.cache
def on_pipelines(renders: bool = True) -> frozenset[str]:
    """What an override cannot be called. `depth` is common for a volume's size."""
    names = _in_signatures("render_pipeline.py.jinja")
    return names if renders else names - {"depth"}
