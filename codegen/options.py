"""The options of a build, from the command, `pyproject.toml` or Python."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from .diagnostics import UsageError, suggest
from .patterns import Pattern, relative

Preprocess: TypeAlias = Callable[[str, str], str]
Defines: TypeAlias = Mapping[str, bool | str]
"""By name, a flag or the WGSL text of a value."""


def set_names(defines: Defines) -> list[str]:
    """The names for which `#ifdef` and `@if` hold."""
    return [name for name, given in defines.items() if given not in (False, "false")]


def values_of(defines: Defines) -> dict[str, str]:
    """Those that are no flags."""
    return {name: given for name, given in defines.items() if isinstance(given, str)}


def as_wgsl(given: bool | str) -> str:
    return str(given).lower() if isinstance(given, bool) else given


class Include(NamedTuple):
    folder: str
    library: str = ""
    """The name from `NAME=DIR`."""


class ShaderOptions(NamedTuple):
    """What may differ from shader to shader. None leaves an earlier choice as it is."""

    include: tuple[Include, ...] = ()
    define: Defines = MappingProxyType({})
    prelude: tuple[str, ...] = ()
    preprocess: Preprocess | str | None = None
    """A function, or `FILE:FUNCTION`."""
    types_only: bool | None = None
    debug: bool | None = None

    def updated(self, later: "ShaderOptions") -> "ShaderOptions":
        return ShaderOptions(
            (*later.include, *self.include),
            {**self.define, **later.define},
            (*self.prelude, *later.prelude),
            self.preprocess if later.preprocess is None else later.preprocess,
            self.types_only if later.types_only is None else later.types_only,
            self.debug if later.debug is None else later.debug,
        )


class Rule(NamedTuple):
    """One table of `shaders`: options for some files or, with `module`, a variant."""

    files: tuple[Pattern, ...]
    module: str
    options: ShaderOptions

    def __str__(self) -> str:
        return ", ".join(pattern.text for pattern in self.files)


class Options(NamedTuple):
    inputs: tuple[str, ...] = ()
    output: str = ""
    exclude: tuple[Pattern, ...] = ()
    common: ShaderOptions = ShaderOptions()
    rules: tuple[Rule, ...] = ()
    standalone: bool | None = None
    """Whether the output has its own copy of the runtime. None if no one has said."""
    stored_values: frozenset[str] | None = None
    """Set if the command names only some of a project's shaders. These values from
    `pyproject.toml`, and its rules, may then be meant for the others."""


def parse_options(table: Mapping[str, Any], base: str = "", where: str = "") -> Options:
    """Paths in `table` are relative to `base`. Errors start with `where`."""
    keys = ("inputs", "output", "standalone", "exclude", "shaders")
    given = _Table(table, (*keys, *ShaderOptions._fields), base, where)
    output, rules = table.get("output"), table.get("shaders", ())
    if not isinstance(output, str | os.PathLike | None):
        raise given.wrong("output", "a path")
    if not isinstance(rules, list | tuple) or not all(
        isinstance(rule, Mapping) for rule in rules
    ):
        raise given.wrong("shaders", "a list of tables, each with `files`")
    return Options(
        given.paths("inputs"),
        given.path(os.fspath(output)) if output else "",
        given.patterns("exclude"),
        given.shader_options(),
        tuple(_rule(rule, base, f"{where}shaders: ") for rule in rules),
        given.switch("standalone"),
    )


def _rule(table: Mapping[str, Any], base: str, where: str) -> Rule:
    given = _Table(table, ("files", "module", *ShaderOptions._fields), base, where)
    files, module = given.patterns("files"), table.get("module", "")
    if not files:
        raise UsageError(f"{where}each table needs `files`")
    if "module" in table and not (
        isinstance(module, str) and all(map(str.isidentifier, module.split(".")))
    ):
        raise given.wrong("module", "a module name such as `pbr_skinned` or `fx.blur`")
    return Rule(files, module, given.shader_options())


class _Table:
    def __init__(
        self, table: Mapping[str, Any], keys: Collection[str], base: str, where: str
    ) -> None:
        self._table, self._base, self._where = table, base, where
        for key in table:
            if key not in keys:
                fix = suggest(str(key), keys, f"the keys are {', '.join(keys)}")
                raise UsageError(f"{where}unknown key `{key}`; {fix}")

    def wrong(self, key: str, wanted: str) -> UsageError:
        found = self._table[key]
        return UsageError(f"{self._where}{key} must be {wanted}, not {found!r}")

    def texts(self, key: str) -> list[str]:
        given = self._table.get(key, ())
        is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
        items = [given] if is_one else list(given)
        if not all(isinstance(item, str | os.PathLike) and item for item in items):
            raise self.wrong(key, "a list of strings")
        return [os.fspath(item) for item in items]

    def path(self, text: str) -> str:
        if not self._base or os.path.isabs(text):
            return text
        return relative(os.path.join(self._base, text))

    def paths(self, key: str) -> tuple[str, ...]:
        return tuple(map(self.path, self.texts(key)))

    def patterns(self, key: str) -> tuple[Pattern, ...]:
        return tuple(Pattern(text, self._base or ".") for text in self.texts(key))

    def shader_options(self) -> ShaderOptions:
        return ShaderOptions(
            tuple(map(self._include, self.texts("include"))),
            self._defines(),
            self.paths("prelude"),
            self._preprocess(),
            self.switch("types_only"),
            self.switch("debug"),
        )

    def switch(self, key: str) -> bool | None:
        given = self._table.get(key)
        if not isinstance(given, bool | None):
            raise self.wrong(key, "true or false")
        return given

    def _include(self, text: str) -> Include:
        name, _, folder = text.partition("=")
        is_named = folder and name.replace("-", "_").isidentifier()
        if is_named and not os.path.isdir(self.path(text)):
            return Include(self.path(folder), name)
        return Include(self.path(text))

    def _preprocess(self) -> Preprocess | str | None:
        given: Preprocess | str | None = self._table.get("preprocess")
        if given is None or callable(given):
            return given
        path, _, function = str(given).rpartition(":")
        if not (path and function.isidentifier()):
            raise self.wrong("preprocess", "FILE:FUNCTION, such as `tools.py:render`")
        return f"{self.path(path)}:{function}"

    def _defines(self) -> Defines:
        given = self._table.get("define", ())
        if not isinstance(given, Mapping):
            pairs = (text.partition("=") for text in self.texts("define"))
            given = {n.strip(): value if sign else True for n, sign, value in pairs}
        for name in given:
            if not (isinstance(name, str) and name.isidentifier()):
                raise UsageError(f"{self._where}cannot define {name!r}: not a name")
        return {name: self._define(name, value) for name, value in given.items()}

    def _define(self, name: str, value: Any) -> bool | str:
        if getattr(value, "shape", None) == ():  # a numpy scalar
            value = value.item()
        if isinstance(value, bool):
            return value
        if isinstance(value, str):
            return {"True": True, "False": False}.get(value.strip(), value.strip())
        if isinstance(value, int):
            return repr(int(value))
        if isinstance(value, float) and abs(value) < float("inf"):
            return repr(float(value))
        raise UsageError(
            f"{self._where}the value of {name} must be true, false, a finite number or "
            f'WGSL text such as "vec2f(1, 2)", not {value!r}'
        )
