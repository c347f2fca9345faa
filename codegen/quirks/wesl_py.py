"""wesl-py 0.2: how to call it, and how to keep from it what it mishandles.

- Its output has imported declarations in an order that changes from run to run, and
  no comments or positions. Unknown attributes pass through it, so `tag` marks places.
- Its validator takes cubic time in the length of a call chain, and knows none of naga's
  names, such as `f64` and `r16float`. It is off, and `is_builtin` serves our own check.
- It gives a library that two packages import two sets of declarations. So all modules
  are handed to it as parts of one package.
- It prints `- -x` as `--x`.
- It never returns from a name that is imported in a circle.
- It gives no position for a module or a declaration that it cannot find.
"""

import functools
import importlib.util
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from ..diagnostics import Problem, Span

_T = TypeVar("_T")
INSTALL = (
    "on Python 3.12 or later, install wgsl-codegen with its [wesl] extra, or run "
    "`pip install wesl-py`"
)
_BRACKETS, _ARRAYS, _OPERATORS = 256, 16, 5000
_STACK = 16 << 20
_PREFIX = "wgslcodegen"
PLACEHOLDER = f"{_PREFIX}Value"
"""An expression that it passes through."""
_TAG = rf"@{_PREFIX}At\((\d+), (\d+)\)"
# It misreads the exponent of a hex float, rounds other floats, and refuses naga's
# literals, built-in values and `binding_array`. Enumerants are hidden too, so that
# every word left in a function is a name.
_MISHANDLED = r"""(?x)
    @\s*(?:builtin|interpolate|diagnostic|early_depth_test)\s*\([\w\s,.]*\)
  | \bbinding_array\b(?=\s*<)
  | (?<![\w.])(?:
        0[xX](?=[\da-fA-F]*+[.pP])[\da-fA-F.]*+(?:[pP][+-]?\d+\w*)?
      | (?:0[xX][\da-fA-F]++|\d++)l[iu]\b
      | (?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?(?:[fh]|lf)\b
    )"""
_UNKNOWN_TO_IT = (
    r"rayQuery\w+|RAY_\w+|get(Committed|Candidate)HitVertexPositions|traceRay"
    r"|textureAtomic\w+|coop[A-Z]\w+|(subgroup|quad)[A-Z]\w+"
)


class Refusal(NamedTuple):
    message: str
    module: str
    offset: int | None
    """Into the module's text."""
    missing: str
    """If it has no position, the path that was not found."""


class LinkError(Exception):
    def __init__(self, refusals: Iterable[Refusal]) -> None:
        self.refusals = list(refusals)


@functools.cache
def _folders() -> list[str]:
    spec = importlib.util.find_spec("wesl")
    return list((spec.submodule_search_locations if spec else None) or ())


@functools.cache
def version() -> str:
    """Tells its releases apart, in less time than it takes to import it."""
    entries = (entry for folder in _folders() for entry in os.scandir(folder))
    return repr(sorted((e.name, e.stat().st_size) for e in entries if e.is_file()))


def own_libraries() -> dict[str, str]:
    """The folders of the libraries that it comes with."""
    found = [os.path.join(folder, "shaders", "wgsl_test") for folder in _folders()]
    return {os.path.basename(folder): folder for folder in found}


def link(modules: Mapping[str, str], main: str, flags: Iterable[str]) -> str:
    """All of `main` and what it uses, with every declaration's name mangled."""
    wesl: Any = importlib.import_module("wesl")
    options = wesl.CompileOptions(keep_main=True, mangle_main=True, validate=False)
    features = dict.fromkeys(flags, True)
    try:
        linked = _with_large_stack(
            lambda: wesl.compile(modules, root=main, options=options, features=features)
        )
    except wesl.CompileError as error:
        raise LinkError(_refusal(each, modules) for each in error.diagnostics) from None
    except ValueError as error:
        raise LinkError([Refusal(str(error), main, 0, "")]) from None
    return re.sub(r"-(?=-+[^-;)\s])", "- ", str(linked.wgsl))


def _with_large_stack(work: Callable[[], _T]) -> _T:
    """It recurses, and Windows gives the main thread a quarter of the stack we need."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    usual = threading.stack_size(_STACK)
    with ThreadPoolExecutor(1) as pool:
        try:
            result = pool.submit(work)
        finally:
            threading.stack_size(usual)
        return result.result()


def _refusal(found: Any, modules: Mapping[str, str]) -> Refusal:
    # The tokens that it expected fill several lines, and name its grammar's rules.
    message = unmask(re.sub(r", expected `.{80,}`", "", found.message))
    if found.span and found.module in modules:  # it counts bytes
        before = modules[found.module].encode()[: found.span[0]]
        return Refusal(message, found.module, len(before.decode(errors="ignore")), "")
    quoted = re.findall(r"`([^`]+)`", message.partition(" (")[0])
    return Refusal(message, found.module or "", None, "::".join(quoted))


def mangle(module: Sequence[str], name: str) -> str:
    """Its name for an imported declaration. A part's underscores are counted."""
    return "_".join(f"_{p.count('_')}{p}" if "_" in p else p for p in (*module, name))


@functools.cache
def is_builtin(name: str) -> bool:
    """Whether the name needs no declaration. Types of naga's own are not covered."""
    if name.startswith(_PREFIX) or re.fullmatch(_UNKNOWN_TO_IT, name):
        return True
    wesl: Any = importlib.import_module("wesl")
    try:
        wesl.compile_source(f"fn {_PREFIX}() {{ _ = {name}; }}", keep_main=True)
    except wesl.CompileError:
        return False
    return True


def overload(code: str) -> Problem | None:
    """Nesting that would overflow its stack or, for arrays, take exponential time."""
    fix = "give inner parts names of their own"
    depth = 0
    for bracket in re.finditer(r"[][(){}]", code):
        depth = depth + 1 if bracket[0] in "([{" else max(depth - 1, 0)
        if depth > _BRACKETS:
            cause = f"brackets nest deeper than WESL's limit of {_BRACKETS}"
            return Problem(bracket.span(), cause, fix)
    if arrays := re.search(rf"(?:array\s*<\s*){{{_ARRAYS + 1}}}", code):
        cause = f"arrays nest deeper than WESL's limit of {_ARRAYS}"
        return Problem(arrays.span(), cause, fix)
    for run in re.finditer(rf"(?<![^;{{}},])[^;{{}},]{{{_OPERATORS},}}", code):
        if sum(map(run[0].count, "+-*/%&|^!~.<>[")) > _OPERATORS:
            cause = f"this has more operators than WESL's limit of {_OPERATORS}"
            return Problem(run.span(), cause, fix)
    return None


def masks(code: str) -> Iterator[tuple[Span, str]]:
    """What it would mishandle, each with a name, call or attribute in its place."""
    for match in re.finditer(_MISHANDLED, code):
        text = " ".join(match[0].split())
        word = f"{_PREFIX}X{text.removeprefix('@').encode().hex()}"
        # Empty brackets end an attribute, and keep a `<` after a number a comparison.
        if text.startswith("@"):
            yield match.span(), f"@{word}()"
        else:
            yield match.span(), word if text == "binding_array" else f"{word}()"


def unmask(text: str) -> str:
    mask = rf"{_PREFIX}X([0-9a-f]+)(?:\(\))?"
    return re.sub(mask, lambda match: bytes.fromhex(match[1]).decode(), text)


def tag(module: int, offset: int, following: str) -> str:
    """What to put before a declaration, member, parameter or statement."""
    attribute = f"@{_PREFIX}At({module}, {offset}) "
    # A statement that starts with a bracket takes no attributes.
    return f"{attribute}{_PREFIX}Nothing(); " if following == "(" else attribute


def split_at_tags(linked: str) -> tuple[str, list[tuple[int, int, str]]]:
    """The text before the first tag, then each tag's module, offset and text."""
    # The tag of an `else` can only stand on its block.
    linked = re.sub(rf"(?m)^( *)(else\b.*?) ({_TAG})\s*", r"\1\3 \2 ", linked)
    head, *rest = re.split(rf"{_TAG}\s*(?:{_PREFIX}Nothing\(\);\s*)?", linked)
    tagged = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    return head, [(int(module), int(offset), text) for module, offset, text in tagged]


def endless_import(targets: Mapping[_T, _T]) -> list[_T]:
    """A chain that comes back to itself, given what each imported name stands for."""
    settled: set[_T] = set()
    for first in targets:
        name = first
        chain: dict[_T, None] = {}
        while name in targets and name not in settled:
            if name in chain:
                return [*chain, name]
            chain[name] = None
            name = targets[name]
        settled.update(chain)
    return []
