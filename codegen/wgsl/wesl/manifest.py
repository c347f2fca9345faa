"""Read `wesl.toml`: https://wesl-lang.dev/spec/WeslToml"""

import os
import re
from typing import Any, NamedTuple

from ...diagnostics import Diagnostic
from ...patterns import Pattern, is_inside
from ...runtime.errors import ShaderError
from ..sources.files import native, read_file

NAME = "wesl.toml"
_TOML_TYPES: dict[type, str] = {str: "a string", list: "a list", dict: "a table"}
_EDITIONS = ("2026_pre",)


class Manifest(NamedTuple):
    path: str
    root: str
    """The folder that `package::` means."""
    root_file: str
    """The module that it means, if the manifest names one."""
    include: tuple[Pattern, ...]
    exclude: tuple[Pattern, ...]
    dependencies: dict[str, str]
    """The folder of each one that has a path."""

    def leaves_out(self, path: str) -> bool:
        if any(pattern.matches_path(path) for pattern in self.exclude):
            return True
        if not self.include or not is_inside(path, self.root):
            return False
        return not any(pattern.matches_path(path) for pattern in self.include)


def read_manifest(path: str) -> Manifest:
    import tomllib

    text = read_file(path, NAME).text
    try:
        table = tomllib.loads(text)
        return _manifest(table, path)
    except ValueError as error:
        place = re.search(r"at line (\d+), column (\d+)", str(error))
        line, column = map(int, place.groups()) if place else (1, 1)
        message = f"cannot use this file: {error}"
        raise ShaderError([Diagnostic(path, line, column, message)]) from None


def _manifest(table: dict[str, Any], path: str) -> Manifest:
    folder = os.path.dirname(path) or "."

    def inside(relative: str) -> str:
        return os.path.normpath(os.path.join(folder, native(relative)))

    # The specification puts these keys under [package], and wesl-py at the top.
    keys = table | _get(table, "package", {})
    if keys.get("edition") not in _EDITIONS:
        raise ValueError(f'it needs `edition = "{_EDITIONS[-1]}"`')
    include, exclude = (
        tuple(Pattern(str(text), folder) for text in _get(keys, key, []))
        for key in ("include", "exclude")
    )
    listed = (
        {} if keys.get("dependencies") == "auto" else _get(keys, "dependencies", {})
    )
    dependencies = {
        name: inside(place)
        for name in listed
        if (place := _get(_get(listed, name, {}), "path", ""))
    }
    root = inside(_get(keys, "root", "shaders"))
    root_file = root if root.lower().endswith((".wesl", ".wgsl")) else ""
    if root_file:
        root = os.path.dirname(root_file) or "."
    return Manifest(path, root, root_file, include, exclude, dependencies)


def _get(table: dict[str, Any], key: str, default: Any) -> Any:
    value = table.get(key, default)
    if type(value) is not type(default):
        wanted = _TOML_TYPES[type(default)]
        raise ValueError(f"`{key}` must be {wanted}, not {value!r}")
    return value
