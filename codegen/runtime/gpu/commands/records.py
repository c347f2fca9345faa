"""Commands, as plain records.

Each has all that it needs, so a list can be cut anywhere and encoded in parts.
Those that a loop makes in each step are plain classes, which are quicker to make.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from ..device.native import wgpu
from ..device.resources import Pieces, TrackedResource, Use, UseList
from .calls import Call
from .regions import ByteRegion
from .targets import ListedPass

Arguments: TypeAlias = tuple[object, ...]
"""The arguments for a method of wgpu's."""


class IndexBuffer(NamedTuple):
    use: Use
    format: str


class Inputs(UseList):
    """The buffers that a command takes besides its groups."""

    def __init__(
        self,
        vertices: Mapping[int, Use] = MappingProxyType({}),
        index_buffer: IndexBuffer | None = None,
        indirect: Use | None = None,
    ) -> None:
        """`vertices` goes by the number of the vertex buffer slot."""
        uses = [*vertices.values()]
        if index_buffer:
            uses.append(index_buffer.use)
        if indirect:
            uses.append(indirect)
        super().__init__(uses)
        self.vertices = vertices
        self.index_buffer = index_buffer
        self.indirect = indirect
        self._vertex_arguments = [
            (slot, use.resource.buffer, use.start, use.size)
            for slot, use in vertices.items()
        ]
        self._index_arguments = None
        if index_buffer:
            use, format = index_buffer
            self._index_arguments = use.resource.buffer, format, use.start, use.size

    def set_on(self, encoder: wgpu.GPURenderCommandsMixin) -> None:
        for slot, buffer, start, size in self._vertex_arguments:
            encoder.set_vertex_buffer(slot, buffer, start, size)
        if self._index_arguments:
            encoder.set_index_buffer(*self._index_arguments)

    def release(self) -> None:
        super().release()
        self._vertex_arguments = []
        self._index_arguments = None


class ForeignGroup(NamedTuple):
    """A GPUBindGroup that the user has set on our pass, by wgpu's own method."""

    number: int
    raw: wgpu.GPUBindGroup
    offsets: tuple[int, ...]
    writes: Sequence[Use]
    """These are known only if it is the `.raw` of a group of ours."""


class Action:
    """What a dispatch or a draw does with its call: wgpu's method, and what it takes.

    With no `method`, nothing is dispatched or drawn.
    """

    __slots__ = ("arguments", "foreign", "immediates", "inputs", "method", "sets_more")

    def __init__(
        self,
        method: str,
        arguments: Arguments,
        inputs: Inputs | None = None,
        immediates: Pieces | None = None,
        foreign: Sequence[ForeignGroup] = (),
    ) -> None:
        self.method = method
        self.arguments = arguments
        self.inputs = inputs
        self.immediates = immediates
        self.foreign = foreign
        self.sets_more = bool(inputs or immediates or foreign)
        """Whether it has anything to set before its method is called."""

    def with_extras(
        self, immediates: Pieces | None, foreign: Sequence[ForeignGroup]
    ) -> Action:
        return Action(self.method, self.arguments, self.inputs, immediates, foreign)


NO_ACTION = Action("", ())


class PassState:
    """A pass, with the viewport, scissor and the like that the user has set so far."""

    __slots__ = ("listed_pass", "settings")

    def __init__(
        self, listed_pass: ListedPass, settings: Mapping[str, Arguments]
    ) -> None:
        self.listed_pass = listed_pass
        self.settings = settings
        """By the name of wgpu's method that makes each."""


class Work:
    """A dispatch or a draw.

    Its maker sets the fields, since a constructor would take a tenth of a call's time.
    """

    __slots__ = ("action", "call", "offsets", "state")
    state: PassState
    call: Call
    offsets: tuple[int, ...]
    """The offset of each of the call's windows, as of this command."""
    action: Action


class Write:
    __slots__ = ("destination", "pieces")

    def __init__(self, destination: TrackedResource, pieces: Pieces) -> None:
        self.destination = destination
        self.pieces = pieces


class Clear(NamedTuple):
    destination: TrackedResource
    offset: int
    size: int


class Copy(NamedTuple):
    """The two regions have one shape, and may overlap."""

    source: TrackedResource | bytes
    read: ByteRegion
    destination: TrackedResource
    written: ByteRegion


class BeginPass:
    __slots__ = ("listed_pass",)

    def __init__(self, listed_pass: ListedPass) -> None:
        self.listed_pass = listed_pass


class EndPass:
    __slots__ = ("listed_pass",)

    def __init__(self, listed_pass: ListedPass) -> None:
        self.listed_pass = listed_pass


class PassMethod(NamedTuple):
    """Any other method of wgpu's on one of our passes."""

    state: PassState
    method: str
    arguments: Arguments


class EncoderMethod:
    """A method of wgpu's command encoder."""

    __slots__ = ("arguments", "method")

    def __init__(self, method: str, arguments: Arguments) -> None:
        self.method = method
        self.arguments = arguments


Command: TypeAlias = (
    Work | Write | Clear | Copy | BeginPass | EndPass | PassMethod | EncoderMethod
)


def pass_of(command: Command) -> ListedPass | None:
    if isinstance(command, Work | PassMethod):
        return command.state.listed_pass
    if isinstance(command, BeginPass | EndPass):
        return command.listed_pass
    return None


def name_of(command: Command) -> str:
    """What an error calls the command."""
    if isinstance(command, Work):
        return f"{command.call.where}: {command.action.method}"
    if isinstance(command, PassMethod | EncoderMethod):
        return command.method
    if isinstance(command, BeginPass | EndPass):
        return command.listed_pass.method
    return f"a buffer's {type(command).__name__.lower()}"
