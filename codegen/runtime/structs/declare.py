"""What a generated module calls to turn a class into a struct."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn, TypeVar, dataclass_transform

import numpy as np

from ..codecs.base import Codec, Packer
from ..codecs.composites import FixedArrayCodec, MatrixCodec, VectorCodec
from ..codecs.elements import View
from ..codecs.layout import StructLayout
from ..codecs.members import MemberLayout, Value
from ..codecs.normalized import NormalizedCodec
from ..codecs.scalars import ScalarCodec
from ..codecs.tails import RuntimeArrayCodec
from . import constructor, packing
from .arrays import Field, TypedArray
from .compiled import OnFirstUse
from .lasting import fix_attributes
from .values import StructValue

_Class = TypeVar("_Class", bound=type[StructValue])


def codec_of(declared: Codec | type[StructValue]) -> Codec:
    return declared if isinstance(declared, Codec) else declared.layout


def array(element: Codec | type[StructValue], count: int = 0, *, stride: int) -> Codec:
    """`array<element, count>`; runtime-sized without a count."""
    codec = codec_of(element)
    return (
        FixedArrayCodec(codec, count, stride)
        if count
        else RuntimeArrayCodec(codec, stride)
    )


def member(
    declared: Codec | type[StructValue],
    format: str | None = None,
    *,
    align: int,
    location: int | None = None,
    name: str = "",
) -> Any:
    """A dataclass field that defaults to zero.

    `format` is the vertex format that reads it. `name` is WGSL's, where it differs.
    """
    codec = codec_of(declared)
    metadata = {"wgsl": MemberLayout(name, "", codec, 0, align, location, format)}
    if isinstance(codec, ScalarCodec | VectorCodec | NormalizedCodec):
        return dataclasses.field(default=codec.zero(), metadata=metadata)
    zero: Callable[[], object] = codec.zero
    if isinstance(codec, StructLayout):
        zero = codec.value_class
    elif isinstance(codec, MatrixCodec | FixedArrayCodec) and isinstance(
        codec.leaf, ScalarCodec
    ):
        zero = functools.partial(np.zeros, codec.shape, codec.leaf.dtype)
    return dataclasses.field(default_factory=zero, metadata=metadata)


@dataclass_transform(kw_only_default=True, eq_default=False)
def struct(
    *, align: int, min_size: int = 0, name: str = ""
) -> Callable[[_Class], _Class]:
    """Make a slotted dataclass, whose `dtype` gives the offsets and the size.

    It takes keywords only, since members may move in the shader.
    """

    def declare(plain: Any) -> Any:
        # Autoreload would rewrite the code of any function in the class itself.
        body = {"__slots__": (), "__module__": plain.__module__}
        compiled = type(f"_{plain.__name__}Methods", (), body)
        plain.__bases__ += (compiled,)
        cls: Any = dataclasses.dataclass(
            slots=True, kw_only=True, init=False, eq=False, repr=False, match_args=False
        )(plain)
        members = [_placed(field, cls.dtype) for field in dataclasses.fields(cls)]
        layout = DeclaredLayout(
            name or cls.__name__, members, cls.dtype, align, min_size
        )
        layout.value_class, cls.layout = cls, layout
        constructor.install(cls, compiled)
        OnFirstUse(compiled, "pack", lambda: _pack(layout))
        OnFirstUse(compiled, "unpack", lambda: classmethod(packing.unpack(layout)))
        fix_attributes(cls)
        return cls

    return declare


def require_stamp(module: ModuleType, stamp: str) -> None:
    """Refuse to borrow classes from a module that another build wrote."""
    if getattr(module, "_STAMP", None) != stamp:
        raise ImportError(
            f"{module.__name__} comes from another build than the module that imports "
            "it, so their structs may differ. If you are reloading, reload "
            f"{module.__name__} first; otherwise run wgsl-codegen again"
        )


def _placed(field: dataclasses.Field[object], dtype: Any) -> MemberLayout:
    name, _, codec, _, *rest = field.metadata["wgsl"]
    name = name or field.name
    # A runtime-sized array starts where the dtype ends.
    offset = dtype.itemsize if codec.size is None else dtype.fields[name][1]
    return MemberLayout(name, field.name, codec, offset, *rest)


def _pack(layout: StructLayout) -> Callable[[StructValue], bytes]:
    tail = layout.tail
    if tail is None:
        return layout.fast_header

    def pack(self: StructValue) -> bytes:
        header = layout.fast_header(self)
        value, where = layout.tail_of(self)
        elements = tail.pack_elements(value, where)
        count = len(elements) // tail.stride
        size = tail.binding_size(count, where, len(header), layout.min_size)
        return b"".join([header, elements, bytes(size - len(header) - len(elements))])

    return pack


class DeclaredLayout(StructLayout):
    """Builds on first use what most programs never need of most structs."""

    describe: Callable[[], object]
    """Gives `stored`. Pickles build structs, so the package sets this from above."""

    @functools.cached_property
    def fast_header(self) -> Packer:
        return packing.pack_header(self)

    @functools.cached_property
    def stored(self) -> object:
        return self.describe()

    @functools.cached_property
    def element_class(self) -> type[View]:
        """The class of `array[i]`: the dataclass, with members that write through."""
        return self._variant(
            (View,),
            {m.attribute: Field().bind(self, m) for m in self.members},
            __slots__=TypedArray.__slots__,
            __deepcopy__=lambda view, _: self.read(view.pack(), 0),
            pack=lambda view: self.clean_copy(view._raw).tobytes(),
        )

    @functools.cached_property
    def frozen_class(self) -> type[Value]:
        """The class of a constant."""

        def refuse(_: object, name: str, *value: object) -> NoReturn:
            raise dataclasses.FrozenInstanceError(
                f"{self.name}.{name}: this value is read-only. Change a copy, from "
                "copy.copy or dataclasses.replace"
            )

        return self._variant(
            (), {}, __slots__=(), __setattr__=refuse, __delattr__=refuse
        )

    def _variant(
        self, bases: tuple[type, ...], members: dict[str, object], **body: object
    ) -> type:
        """A subclass whose copies are plain values."""
        plain: type = self.value_class
        body["__module__"], body["_plain_class"] = plain.__module__, plain
        body["__new__"] = lambda _, /, **given: plain(**given)
        metaclass: type[type] = type(plain)
        return metaclass(plain.__name__, (plain, *bases), members | body)
