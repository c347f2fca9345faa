"""Pickle format 2: a struct's bytes, with its WGSL types and its module's name."""

from __future__ import annotations

import importlib
import weakref
from functools import cached_property
from typing import Any

import numpy as np

from ..codecs.elements import View
from ..codecs.layout import StructLayout
from ..codecs.members import Value
from ..codecs.ndarrays import Shape
from ..packages import package_of
from ..structs.values import StructValue
from . import lookup
from .description import Description, describe_struct, rebuild
from .migration import Data, fits, migrate, only_adds

FORMAT = 2
_REBUILT: weakref.WeakValueDictionary[object, StructLayout]
_REBUILT = weakref.WeakValueDictionary()


class StoredType:
    """A struct as it was when pickled. Calling it makes a value or a typed array.

    A pickle holds it once, however many values it has, so the class is found once.
    `package` is the generated package, or empty for `load` and `loads`.
    """

    def __init__(self, package: str, module: str, description: Description) -> None:
        self._package = package
        self._module = module
        self._description = description
        self._name: str = description[-1][0]

    @classmethod
    def of(cls, layout: StructLayout) -> StoredType:
        module = layout.value_class.__module__
        return cls(package_of(module), module, describe_struct(layout))

    @classmethod
    def load(cls, package: str, format: int, *fields: Any) -> StoredType:
        if format != FORMAT:
            raise ValueError(
                f"this pickle has format {format}, and these bindings read up to "
                f"{FORMAT}. Generate them with a newer wgsl-codegen"
            )
        return cls(package, *fields)

    def __reduce__(self) -> tuple[object, ...]:
        """It names the package's own `_runtime`, which both forms of output have."""
        home = f"{self._package}._runtime" if self._package else "codegen.runtime"
        loader = importlib.import_module(home).unpickle_type
        return loader, (FORMAT, self._module, self._description)

    def reduce_value(self, value: StructValue) -> tuple[object, ...]:
        """A user's subclass goes by name, with what it adds as Python objects."""
        layout = value.layout
        data = layout.content(value)
        if not _has_subclass(value):
            return self, (data,)
        state: Any = object.__getstate__(value)
        in_dict, in_slots = state
        added = {
            name: part
            for name, part in in_slots.items()
            if name not in layout.by_attribute or _has_subclass(part)
        }
        subclass = type(value) if _is_subclass(value) else None
        return self, (data, None, subclass), (in_dict, added)

    def __call__(
        self,
        data: bytes,
        shape: Shape | None = None,
        cls: type[StructValue] | None = None,
    ) -> object:
        """A typed array of `shape`, or else one value, which may be of a subclass."""
        layout: StructLayout = cls.layout if cls else self._layout
        is_unchanged = layout.stored._description == self._description
        old = layout if is_unchanged else self._old
        if shape is not None:
            if layout.tail:
                raise ValueError(
                    f"{layout.tail_name}: the pickle has an array of {layout.name}, "
                    "which is now runtime-sized"
                )
            stored = Data(
                old, np.ndarray(shape, old.dtype, data), np.zeros(0, np.uint8)
            )
            if is_unchanged:
                return layout.detach(stored.records)
            return layout.wrap(migrate(stored, layout).records)
        if not is_unchanged:
            tail = np.frombuffer(data, np.uint8)[old.header_size :]
            new = migrate(Data(old, np.ndarray(1, old.dtype, data), tail), layout)
            data = new.records.tobytes() + new.tail.tobytes()
        value_class = cls or layout.value_class
        if layout.tail is None:
            return value_class.unpack(data)
        # The tail may be shorter than `unpack` allows.
        items = layout.tail.read(data, layout.header_size)
        return layout.with_tail(np.frombuffer(data, np.uint8), items, value_class)

    @property
    def value_class(self) -> type[Value]:
        return self._layout.value_class

    @property
    def array_class(self) -> type[View]:
        return self._layout.array_class

    @cached_property
    def _old(self) -> StructLayout:
        key = self._module, self._description
        return _REBUILT.get(key) or _REBUILT.setdefault(key, rebuild(key[1], key[0]))

    @cached_property
    def _layout(self) -> StructLayout:
        found = lookup.in_module(self._package, self._module, self._name)
        if not found:
            found = lookup.anywhere(self._package, self._module, self._name)
        if len(found) == 1:
            return found[0]
        if found:
            found = lookup.best(
                found,
                lambda each: each.signature == self._old.signature,
                lambda each: only_adds(self._old, each),
                lambda each: fits(self._old, each),
            )
            # In memory the first is the newest, as after running a notebook cell again.
            return lookup.only(found) if self._package else found[0]
        if self._package:
            raise ValueError(
                f"{self._name}: the pickle has this struct, but no module of "
                f"{self._package} does. It was in {self._module}"
            )
        return self._old  # a process that never loaded the shader, such as a worker


def _is_subclass(value: StructValue) -> bool:
    return value._plain_class is None and type(value) is not value.layout.value_class


def _has_subclass(value: object) -> bool:
    """Whether bytes would miss something of it, at any depth."""
    if isinstance(value, list | tuple):
        return any(map(_has_subclass, value))
    if not isinstance(value, StructValue) or value._plain_class:
        return False
    inner = (m for m in value.layout.members if isinstance(m.type.leaf, StructLayout))
    return _is_subclass(value) or any(
        _has_subclass(getattr(value, member.attribute)) for member in inner
    )
