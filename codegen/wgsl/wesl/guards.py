"""Keep from wesl-py 0.2 the two inputs that it mishandles without a word."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping

from ...diagnostics import File, Problem, Span
from ..syntax.comments import blank_comments
from ..syntax.keywords import WORD

_HEX_FLOAT = re.compile(
    r"\b(0[xX](?=[\da-fA-F]*+[.pP])[\da-fA-F]*+\.?[\da-fA-F]*+(?:[pP][+-]?\d+)?)"
)
_IMPORT = re.compile(r"\bimport\b([^;]*+);")
_TOKEN = re.compile(f"{WORD}|[{{}},]")


def decimal_floats(text: str) -> str:
    """The linker reads the exponent of a hex float in base 16. Decimal is as exact."""

    def decimal(match: re.Match[str]) -> str:
        with contextlib.suppress(ValueError, OverflowError):
            return repr(float.fromhex(match[1]))
        return match[1]

    return _HEX_FLOAT.sub(decimal, text)


def _imports(module: str, file: File) -> Iterator[tuple[str, list[str], Span]]:
    """Each imported name, with the absolute path that it stands for."""
    try:
        code = blank_comments(file.text)[0] if "import" in file.text else ""
    except Problem:
        return  # the linker reports it
    for statement in _IMPORT.finditer(code):
        prefixes: list[list[str]] = [[]]
        words: list[str] = []
        for token in [*_TOKEN.findall(statement[1]), ","]:
            if token not in ("{", "}", ","):
                words.append(token)
                continue
            if token == "{":
                prefixes.append(prefixes[-1] + words)
            elif words:
                path = prefixes[-1] + (words[:-2] if "as" in words else words)
                ups = path.count("super")
                path[:ups] = module.split("::")[:-ups] if ups else []
                yield words[-1], path, statement.span()
            if token == "}" and len(prefixes) > 1:
                prefixes.pop()
            words = []


def require_no_import_loop(modules: Mapping[str, File]) -> None:
    """The linker never returns from a name that is imported in a circle."""
    targets = {
        f"{module}::{name}": ("::".join(path), file, span)
        for module, file in modules.items()
        for name, path, span in _imports(module, file)
        if "::".join(path) not in modules
    }
    settled: set[str] = set()
    for first in list(targets):
        name = first
        chain: dict[str, None] = {}
        while name in targets and name not in settled:
            if name in chain:
                _, file, span = targets[name]
                cause = f"the imports form a cycle: {' -> '.join([*chain, name][-8:])}"
                fix = "import the name from the file that declares it"
                raise file.error(Problem(span, cause, fix))
            chain[name] = None
            name = targets[name][0]
        settled.update(chain)
