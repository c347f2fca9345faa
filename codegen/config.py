"""The options of a build, and the `pyproject.toml` that may hold them."""

import os
from typing import Any, NamedTuple

from .diagnostics import UsageError, suggest


class Options(NamedTuple):
    inputs: tuple[str, ...] = ()
    output: str = ""
    include: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    prelude: tuple[str, ...] = ()


def find_pyproject(start: str) -> str | None:
    """The nearest one at or above `start`, which need not exist yet."""
    folder = os.path.abspath(start)
    while not os.path.isfile(path := os.path.join(folder, "pyproject.toml")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return path


def _tool_table(path: str | None, tool: str) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if tool not in text:  # importing tomllib would be a tenth of a quick build
            return {}
        import tomllib

        return dict(tomllib.loads(text).get("tool", {}).get(tool, {}))
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"cannot read {path}: {error}") from None


def configured(start: str = ".") -> Options:
    """`[tool.wgsl-codegen]`, whose paths are relative to the file that holds it."""
    path = find_pyproject(start)
    found: dict[str, Any] = {}
    for key, value in _tool_table(path, "wgsl-codegen").items():
        where = f"{path}: [tool.wgsl-codegen]"
        if key not in Options._fields:
            fix = suggest(
                key, Options._fields, f"the keys are {', '.join(Options._fields)}"
            )
            raise UsageError(f"{where} has the unknown key `{key}`; {fix}")
        texts = value if isinstance(value, list) and key != "output" else [value]
        if not all(isinstance(text, str) and text for text in texts):
            wanted = "a path" if key == "output" else "a list of strings"
            raise UsageError(f"{where} {key} must be {wanted}, not {value!r}")
        if key != "define":
            base = os.path.dirname(path or "")
            texts = [os.path.relpath(os.path.join(base, text)) for text in texts]
        found[key] = texts[0] if key == "output" else tuple(texts)
    return Options(**found)


_BLACK_DEFAULTS = {
    "line_length": 88,
    "skip_string_normalization": False,
    "skip_magic_trailing_comma": False,
    "preview": False,
    "unstable": False,
}


def black_settings(output: str) -> dict[str, Any]:
    """How the `[tool.black]` that governs `output` differs from black's defaults."""
    path = find_pyproject(output)
    settings = {}
    for key, value in sorted(_tool_table(path, "black").items()):
        name = key.lstrip("-").replace("-", "_")
        if name == "line_length" and isinstance(value, str) and value.isdigit():
            value = int(value)
        if value != _BLACK_DEFAULTS.get(name, value):
            if type(value) is not type(_BLACK_DEFAULTS[name]):
                raise UsageError(f"{path}: [tool.black] {key} cannot be {value!r}")
            settings[name] = value
    return settings
