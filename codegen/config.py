"""Read `pyproject.toml`: our own options, and black's."""

import os
from typing import Any

from .diagnostics import UsageError
from .options import Options, parse_options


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
    table = _tool_table(path, "wgsl-codegen")
    base, where = os.path.dirname(path or ""), f"{path}: [tool.wgsl-codegen] "
    return parse_options(table, base, where)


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
