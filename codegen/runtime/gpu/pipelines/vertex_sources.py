"""`buffers=`: which buffer feeds each input of a vertex function."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...codecs.layout import StructLayout
from ...codecs.members import MemberLayout
from ...codecs.ndarrays import describe
from ...codecs.plain import plain_array_codec
from ...structs.annotations import Integer
from ...structs.arrays import TypedArray
from ...structs.values import StructValue
from .vertex_layouts import (
    Format,
    VertexAttribute,
    VertexSlot,
    columns_of,
    components_of,
)


class StructSource(NamedTuple):
    """What `vertices` and `instances` give."""

    struct: StructLayout
    step_mode: str
    renames: Mapping[str, str | Sequence[str]]


class AttributeSource(NamedTuple):
    """What `attribute` gives."""

    input: str
    format: str | None
    stride: int | None
    step_mode: str


_Source: TypeAlias = StructSource | AttributeSource | Mapping[str, Any]
VertexSource: TypeAlias = type[StructValue] | _Source
"""An entry of `buffers=`."""


class _Feed(NamedTuple):
    """An input of the vertex function that an entry of `buffers=` feeds."""

    input: MemberLayout
    member: MemberLayout | None = None
    """The member that holds the input, if the entry is a struct."""


def _items_of(cls: object) -> StructLayout:
    if not (isinstance(cls, type) and issubclass(cls, StructValue | TypedArray)):
        raise TypeError(f"buffers=: expected a struct's class, got {describe(cls)}")
    layout = cls.layout
    if layout.tail is None:
        return layout
    if not isinstance(layout.tail.element, StructLayout):
        raise TypeError(
            f"buffers=: the items of {layout.name} are no structs; use gpu.attribute()"
        )
    return layout.tail.element


def vertices(
    struct: type[StructValue], /, **renames: str | Sequence[str]
) -> StructSource:
    """A buffer of structs, one for each vertex.

    A keyword is `input="member"`, or `matrix=("input", ...)` for a member's columns.
    """
    return StructSource(_items_of(struct), "vertex", renames)


def instances(
    struct: type[StructValue], /, **renames: str | Sequence[str]
) -> StructSource:
    """A buffer of structs, one for each instance.

    A keyword is `input="member"`, or `matrix=("input", ...)` for a member's columns.
    """
    return StructSource(_items_of(struct), "instance", renames)


def attribute(
    input: str,
    /,
    *,
    format: str | None = None,
    stride: Integer | None = None,
    instance: bool = False,
) -> AttributeSource:
    """A buffer for one input. By default it lies as a `Buffer` of an ndarray does."""
    stride = None if stride is None else operator.index(stride)
    return AttributeSource(input, format, stride, "instance" if instance else "vertex")


def _format_of(member: MemberLayout, where: str) -> str:
    if member.format is None:
        raise TypeError(
            f"{where} is {member.type.name}, for which wgpu-py has no vertex format"
        )
    return member.format


def _attribute(
    wanted: MemberLayout, offset: int, format: str, name: str, where: str
) -> VertexAttribute:
    """The number of components and their width may differ from the input's."""
    given = Format.parse(format, where)
    needed = Format.parse(_format_of(wanted, where), where)
    if given.feeds != needed.feeds:
        raise TypeError(
            f"{where} is {format}, which cannot feed the {needed.feeds} input "
            f"`{wanted.name}`"
        )
    count = min(given.components, components_of(wanted.type))
    return VertexAttribute(wanted.location or 0, offset, format, name, count)


def _struct_slot(source: StructSource, feeds: Sequence[_Feed]) -> VertexSlot:
    struct = source.struct
    if struct.header_size % 4:
        raise ValueError(
            f"{struct.name}: a vertex stride is a multiple of 4, not {struct.size}. "
            "Mark the struct `// codegen: packed`"
        )
    attributes = []
    for wanted, member in feeds:
        assert member is not None
        where = f"{struct.name}.{member.attribute}"
        found = _attribute(
            wanted, member.offset, _format_of(member, where), member.name, where
        )
        if components_of(member.type) < found.needed:
            raise TypeError(
                f"{where} is read as {found.format}, so the input `{wanted.name}` "
                "would get its fourth component from the bytes after it"
            )
        attributes.append(found)
    return VertexSlot(struct.header_size, source.step_mode, attributes, struct)


def _attribute_slot(source: AttributeSource, wanted: MemberLayout) -> VertexSlot:
    where = f'gpu.attribute("{source.input}")'
    found = _attribute(
        wanted, 0, source.format or _format_of(wanted, where), wanted.name, where
    )
    format = Format.parse(found.format, where)
    stride = source.stride
    if stride is None:
        shape = (0, format.components) if format.components > 1 else (0,)
        plain = plain_array_codec(np.empty(shape, format.dtype), where)
        stride = plain.stride if plain else 0
    if stride % 4 or stride < 0 or 0 < stride < format.size:
        raise ValueError(
            f"{where}: a vertex stride is a multiple of 4 that holds its "
            f"{found.format}, not {stride}"
        )
    return VertexSlot(
        stride, source.step_mode, [found], stated=source.stride is not None
    )


def _users_slot(descriptor: Mapping[str, Any]) -> VertexSlot:
    attributes = [
        VertexAttribute(
            each["shader_location"], each["offset"], each["format"], "buffers=", 0
        )
        for each in descriptor["attributes"]
    ]
    step_mode = descriptor.get("step_mode") or "vertex"
    stride = descriptor["array_stride"]
    return VertexSlot(stride, step_mode, attributes, stated=True, descriptor=descriptor)


class _Matching:
    """Finds the inputs that each source feeds, and checks that each has one source.

    `inputs` are members of the shader's input structs, each with a location.
    """

    def __init__(
        self, function: str, inputs: Sequence[MemberLayout], sources: Sequence[_Source]
    ) -> None:
        self._function = function
        self._inputs = inputs
        self._sources = sources
        self.feeds_by_source = [self._feeds_of(source) for source in sources]
        self._require_one_each()

    def _input(self, name: str) -> MemberLayout:
        found = [each for each in self._inputs if name in (each.name, each.attribute)]
        if len(found) != 1:
            names = ", ".join(each.attribute for each in self._inputs)
            raise TypeError(
                f"buffers=: {self._function} has "
                f"{'several inputs' if found else 'no input'} "
                f"named `{name}`; its inputs are {names}"
            )
        return found[0]

    def _feeds_of(self, source: _Source) -> list[_Feed]:
        if isinstance(source, Mapping):
            locations = {each["shader_location"] for each in source["attributes"]}
            return [_Feed(each) for each in self._inputs if each.location in locations]
        if isinstance(source, AttributeSource):
            return [_Feed(self._input(source.input))]
        feeds = []
        for keyword, given in source.renames.items():
            feeds += self._renamed(source.struct, keyword, given)
        renamed = {feed.input.location for feed in feeds}
        names = Counter(each.name for each in self._inputs)
        for wanted in self._inputs:
            if wanted.location in renamed:
                continue
            for member in source.struct.members:
                if member.name != wanted.name:
                    continue
                # Inputs of one name, from two parameters, are told apart by location.
                if names[wanted.name] == 1 or member.location == wanted.location:
                    feeds.append(_Feed(wanted, member))
        return feeds

    def _renamed(
        self, struct: StructLayout, keyword: str, given: str | Sequence[str]
    ) -> list[_Feed]:
        """The feeds for `input="member"`, or for `matrix=("input", ...)`."""
        if isinstance(given, str):
            return [_Feed(self._input(keyword), struct.member(given))]
        member = struct.member(keyword)
        columns = columns_of(member)
        if len(columns) != len(given) or not columns:
            raise TypeError(
                f"buffers=: {struct.name}.{keyword} is {member.type.name}, and no "
                f"matrix of {len(given)} columns for the inputs {given}"
            )
        return [
            _Feed(self._input(name), column)
            for name, column in zip(given, columns, strict=True)
        ]

    def _rename_for(self, wanted: MemberLayout) -> str:
        """A rename to suggest. It has the member at the input's location, if any."""
        for source in self._sources:
            if not isinstance(source, StructSource):
                continue
            for member in source.struct.members:
                if member.location == wanted.location:
                    call = "instances" if source.step_mode == "instance" else "vertices"
                    rename = f'{wanted.attribute}="{member.attribute}"'
                    return f"gpu.{call}({source.struct.name}, {rename})"
        return f'gpu.vertices(Struct, {wanted.attribute}="member")'

    def _require_one_each(self) -> None:
        for wanted in self._inputs:
            feeders = [
                str(number)
                for number, feeds in enumerate(self.feeds_by_source)
                for feed in feeds
                if feed.input.location == wanted.location
            ]
            what = (
                f"`{wanted.name}` at @location({wanted.location}) of {self._function}"
            )
            if not feeders:
                raise TypeError(
                    f"buffers=: no entry feeds the input {what}. Inputs go by name. "
                    "Add an entry, or name the right member, as in "
                    f"{self._rename_for(wanted)}"
                )
            if len(feeders) > 1:
                raise TypeError(
                    f"buffers=: entries {' and '.join(feeders)} both feed the "
                    f"input {what}"
                )


def vertex_slots(
    function: str, own: Sequence[StructSource], buffers: Sequence[VertexSource] | None
) -> list[VertexSlot]:
    """`own` has the shader's own input structs, which serve if `buffers` is None."""
    located = [
        [m for m in each.struct.members if m.location is not None] for each in own
    ]
    inputs = [member for members in located for member in members]
    for member in inputs:
        _format_of(member, f"{function}: the input `{member.name}`")
    if buffers is None:
        sources: Sequence[_Source] = own
        feeds_by_source = [
            [_Feed(member, member) for member in members] for members in located
        ]
    else:
        is_one_entry = isinstance(buffers, StructSource | AttributeSource)
        if is_one_entry or not isinstance(buffers, list | tuple):
            raise TypeError(f"buffers=: expected a list, got {describe(buffers)}")
        sources = [_as_source(each, own) for each in buffers]
        feeds_by_source = _Matching(function, inputs, sources).feeds_by_source
    slots: list[VertexSlot] = []
    for source, feeds in zip(sources, feeds_by_source, strict=True):
        if isinstance(source, Mapping):
            slot = _users_slot(source)
        elif isinstance(source, AttributeSource):
            (feed,) = feeds
            slot = _attribute_slot(source, feed.input)
        else:
            slot = _struct_slot(source, feeds)
        slot.number = len(slots)
        slots.append(slot)
    return slots


def _as_source(given: VertexSource, own: Sequence[StructSource]) -> _Source:
    """One of the shader's own structs keeps the step mode that its hint gives it."""
    if isinstance(given, Mapping | StructSource | AttributeSource):
        return given
    source = vertices(given)
    return next((each for each in own if each.struct is source.struct), source)
