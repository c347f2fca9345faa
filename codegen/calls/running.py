"""Check a call's arguments, run the wrapper over them, and gather its results."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Collection, Iterable, Mapping
from inspect import Parameter
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..api import loads
from ..emit.names import distinct_titles, python_names
from ..runtime import debug, gpu
from ..runtime.codecs.layout import StructLayout
from ..runtime.codecs.members import StructData
from ..runtime.codecs.ndarrays import NDArray, describe
from ..runtime.foreign import describe_foreign
from ..runtime.gpu.device.native import MIB, wrong_keyword
from ..runtime.gpu.pipelines.origins import origin_of
from ..wgsl.syntax.hygiene import PREFIX
from .wrapper import STEPS, Column, Path, Wrapper

_MAX_CHUNK = 128 * MIB


class Function:
    """Call it with a device, and a column or one value for each parameter.

    Keywords give the variables and overrides that the function reaches.
    """

    def __init__(self, module: ModuleType, name: str) -> None:
        if not (hasattr(module, "SOURCE") and isinstance(name, str)):
            got = f"{describe(module)} and {describe(name)}"
            raise TypeError(f"expected a shader's module and a name, got {got}")
        if any(map(describe_foreign, vars(module).values())):
            raise TypeError(
                f"{module.__name__} is part of a standalone package, whose runtime is "
                "its own. Pass the same shader from codegen.load instead"
            )
        self._name = name
        self._structs = dict(module.STRUCTS)  # a reload would put others there
        titles = getattr(module, "__titles__", {})
        self._wrapper = wrapper = Wrapper(module.SOURCE, name, titles)
        self._entry = entry = _entry_point(module, wrapper)
        self._variables = {each.name: each for each in entry.uses}
        self._immediate = [entry.immediate.name] if entry.immediate else []
        self._overrides = [
            keyword
            for keyword, override in entry.shader.overrides.items()
            if override.name in wrapper.overrides
        ]
        variables = [name for name in self._variables if not name.startswith(PREFIX)]
        keywords = [*variables, *self._immediate, *self._overrides]
        shown = distinct_titles(keywords, wrapper.titles)
        names = python_names(shown.values(), {"device"})
        self._keywords = {names[shown[own]]: own for own in keywords}
        """The wrapper's name for each of the caller's."""
        self._parameters = python_names(wrapper.parameters, {"device", *self._keywords})
        self.__signature__ = self._signature()
        self._latest: tuple[object, Any] = None, None

    def _signature(self) -> inspect.Signature:
        optional = {*self._overrides} - {*self._entry.needs}
        parameters = [Parameter("device", Parameter.POSITIONAL_ONLY)]
        for name in self._parameters.values():
            parameters.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD))
        for name, own in self._keywords.items():
            default = None if own in optional else Parameter.empty
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
        return inspect.Signature(parameters)

    def __repr__(self) -> str:
        return f"<WGSL function {self._name}{self.__signature__}>"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        known = self.__signature__.parameters.keys() - {"device"}
        for name in keywords.keys() - known:
            raise wrong_keyword(self._name, name, known)
        try:
            given = self.__signature__.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{self._name}{self.__signature__}: {error}") from None
        inputs, count = self._inputs(given)
        named = {own: given.get(name) for name, own in self._keywords.items()}
        length, chosen = (1, (0, ...)) if count is None else (count, ...)
        outputs = self._run(given["device"], named, inputs, length)
        results = {c.path: self._result(c, outputs[c][chosen]) for c in outputs}
        return _assembled(results, ("result",)) if results else None

    def _codec(self, column: Column) -> Any:
        return self._variables[column.variable].type.element

    def _inputs(
        self, given: Mapping[str, Any]
    ) -> tuple[dict[Column, NDArray], int | None]:
        """The checked values, and the length of the columns if there are any."""
        inputs, count = {}, None
        values: dict[Path, Any] = {}
        paths = [column.path for column in self._wrapper.inputs]
        for name, keyword in self._parameters.items():
            values |= self._split(given[keyword], paths, (name,))
        for column in self._wrapper.inputs:
            codec, value = self._codec(column), values[column.path]
            where = f"{self._name}: {'.'.join(column.path)}"
            items = codec.gather(value, where)
            if items.shape == (0,):
                items = items.reshape(0, *codec.shape)
            if column.is_bool and items.size and items.dtype != bool:
                raise TypeError(f"{where}: expected bools, got {describe(value)}")
            if count is None and items.ndim == len(codec.shape) + 1:
                count = len(items)
            codec.require_shape(items.shape, where, () if count is None else (count,))
            inputs[column] = codec.narrow(items, where)
        return inputs, count

    def _split(
        self, value: Any, paths: Collection[Path], path: Path
    ) -> dict[Path, Any]:
        """The value for each of `paths` that starts with `path`."""
        if path in paths:
            return {path: value}
        names, members = _members_at(paths, path), value
        if isinstance(value, SimpleNamespace):
            members = vars(value)
        elif isinstance(value, StructData):
            members = {name: getattr(value, name) for name in value.layout.by_attribute}
        if not isinstance(members, Mapping) or members.keys() != {*names}:
            got = [*members] if isinstance(members, Mapping) else describe(value)
            raise TypeError(
                f"{self._name}: {'.'.join(path)}: expected a dict or a SimpleNamespace "
                f"of {names}, got {got}"
            )
        parts = (self._split(members[name], paths, (*path, name)) for name in names)
        return {path: value for part in parts for path, value in part.items()}

    def _run(
        self,
        device: gpu.Device,
        given: Mapping[str, Any],
        inputs: Mapping[Column, NDArray],
        count: int,
    ) -> dict[Column, NDArray]:
        """As many dispatches as the device's limits demand."""
        pipeline, outputs = self._pipeline(device, given), self._wrapper.outputs
        resources = {n: given[n] for n in self._variables if n in given}
        immediate = {name: given[name] for name in self._immediate}
        columns = [c for c in inputs if inputs[c].ndim > len(self._codec(c).shape)]
        resources |= {c.variable: inputs[c][None] for c in inputs if c not in columns}
        strides = (self._variables[c.variable].type.stride for c in columns + outputs)
        size = min(_MAX_CHUNK, device.limits["max-storage-buffer-binding-size"])
        step = (
            min(pipeline._dispatches.max_threads, size // max(strides, default=1)) or 1
        )
        parts: dict[Column, list[NDArray]] = {column: [] for column in outputs}
        for start in range(0, count, step):
            n = min(step, count - start)
            resources[STEPS] = [n, *(int(column in columns) for column in inputs)]
            resources |= {c.variable: inputs[c][start : start + n] for c in columns}
            resources |= {column.variable: gpu.zeros(n) for column in outputs}
            groups = self._groups(device, resources)
            pipeline.run(*groups, threads=n, **immediate)
            for column, found in parts.items():
                items = resources[column.variable].read()
                found.append(self._codec(column).gather(items, self._name))
        return {column: self._joined(column, found) for column, found in parts.items()}

    def _joined(self, column: Column, parts: list[NDArray]) -> NDArray:
        codec = self._codec(column)
        none = np.empty((0, *codec.shape), codec.leaf.dtype)
        return parts[0] if len(parts) == 1 else np.concatenate([none, *parts])

    def _pipeline(self, device: gpu.Device, given: Mapping[str, Any]) -> Any:
        overrides = {name: given[name] for name in self._overrides}
        key = device, self._entry.shader.values(overrides)
        latest, pipeline = self._latest
        if key != latest:
            pipeline = self._entry.pipeline(device, **overrides)
            self._latest = key, pipeline
        return pipeline

    def _groups(self, device: gpu.Device, resources: dict[str, Any]) -> list[gpu.Group]:
        """Each value in `resources` becomes its buffer, so it is uploaded only once."""
        groups = []
        for cls in self._entry.shader.groups.values():
            names = [each.name for each in cls._variables if each.name in resources]
            groups.append(cls(device, **{name: resources[name] for name in names}))
            resources |= {name: getattr(groups[-1], name) for name in names}
        return groups

    def _result(self, column: Column, items: NDArray) -> Any:
        leaf = self._codec(column).leaf
        if not isinstance(leaf, StructLayout):
            return leaf.wrap(items.astype(bool) if column.is_bool else items)
        title = self._wrapper.titles.get(leaf.name, leaf.name)
        own = (self._structs.get(leaf.name) or self._structs[title]).layout
        return own.wrap(items) if items.ndim else own.read(items.tobytes(), 0)


def _entry_point(module: ModuleType, wrapper: Wrapper) -> Any:
    """It is a debug build if the module is, and points at the same author's lines."""
    shaders = (v for v in vars(module).values() if isinstance(v, gpu.Shader))
    shader = next(shaders, None)
    wrapped = loads(wrapper.text, debug=isinstance(shader, debug.Shader))
    (found,) = (v for v in vars(wrapped).values() if isinstance(v, gpu.ComputeEntry))
    entry: Any = copy.copy(found)
    entry.shader = own = copy.copy(entry.shader)
    source = f"{module.__name__.rpartition('.')[2]}.SOURCE"
    origins = shader.origins if shader else [gpu.LineOrigin(1, source, 1)]
    # Our own lines stand for the function's first.
    file, line, _ = origin_of(wrapper.line, origins)
    first = module.SOURCE.count("\n") + 2
    own.origins = [
        *(o for o in origins if o.start < first),
        gpu.LineOrigin(first, file, line, False),
    ]
    return entry


def _members_at(paths: Iterable[Path], path: Path) -> list[str]:
    depth = len(path)
    return [*dict.fromkeys(each[depth] for each in paths if each[:depth] == path)]


def _assembled(results: Mapping[Path, Any], path: Path) -> Any:
    """A struct that no buffer can hold becomes a namespace of its members."""
    if path in results:
        return results[path]
    names = _members_at(results, path)
    return SimpleNamespace(**{n: _assembled(results, (*path, n)) for n in names})
