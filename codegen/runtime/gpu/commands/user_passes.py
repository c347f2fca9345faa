"""A pass or bundle encoder that the user holds, and calls between our calls."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from ...codecs.ndarrays import describe
from ..device.hooks import Hooks, by_name
from ..device.state import DeviceState
from .overwrites import Overwrites, Write
from .passes import Feed, PassState, Selectable
from .raw_uses import buffer_uses, bundle_uses
from .uses import Active, UseList, UseLog, fixed

INDICES = "indices"
_ONE_COMMAND = "one command"
_ALL_SLOTS = 64


def user_pass(encoder: Any, state: DeviceState) -> UserPass:
    found: UserPass | None = getattr(encoder, "wgsl_pass", None)
    if found is None:
        if not hasattr(encoder, "set_bind_group"):
            raise TypeError(
                f"expected a pass or bundle encoder, got {describe(encoder)}"
            )
        return UserPass(encoder, state, None)
    if found.state is not state:
        raise ValueError("this pass belongs to another device, or has ended")
    return found


class _Ended:
    state = None


class UserPass(PassState):
    """Hooks show us the user's calls."""

    commands = 0
    draw: Any = None
    """What the latest `draw` worked out, while its buffers are still set."""
    _logged: object = None
    """The settings of the latest command, if nothing else has changed since."""
    _overwrites: Overwrites | None = None
    _reads = _ALL_SLOTS, True
    """How many vertex slots the next command reads, and whether it reads indices."""

    def __init__(self, encoder: Any, state: DeviceState, batch: Any) -> None:
        super().__init__(state, batch)
        self.computes = hasattr(encoder, "dispatch_workgroups")
        self.log = UseLog()
        self._others: dict[Hashable, Active] = {}
        """What is bound besides our groups."""
        self._encoder, self._thread = encoder, threading.get_ident()
        self._hooks = Hooks(
            encoder, _COMPUTE_HANDLERS if self.computes else _RENDER_HANDLERS, self
        )
        self.attach(self._hooks.methods)
        encoder.wgsl_pass = self
        if hasattr(encoder, "wgsl_rehearsal"):
            encoder.wgsl_rehearsal.is_watched = True
        if batch:
            self.foreign = set()
        else:
            forget = functools.partial(state.passes.pop, id(self))
            state.passes[id(self)] = weakref.ref(self, forget)

    # Our own calls

    def set_pipeline(
        self, pipeline: Selectable, groups: tuple[Any, ...], named: Mapping[str, Any]
    ) -> None:
        self.request(pipeline, groups, named)
        if not self.is_chosen:
            self.choose(for_command=False)
        self.emit()

    def set_group(self, group: Any, indices: Mapping[str, Any]) -> None:
        """Bind what the present pipeline uses of it, or else the whole group."""
        index, variant = group._index, self.variant
        layout = variant.exact.get(index) if variant else None
        bind_group = group._realized.get(layout.key if layout else self.computes)
        if bind_group is None or layout is None:
            self.is_chosen = False
            bind_group = bind_group or self._first_bind_group(group, layout)
        setting = bind_group.setting(indices)
        if self.streams:
            self.batch.require_present([setting])
            self.is_emitted = False
        elif self.is_chosen or not self.batch:
            self.bind(setting)  # a batch's pass can wait to see what a pipeline uses
        self.placed[index], self.given = ((group,), indices, True), None
        if self.is_chosen:
            self.settings = {**self.settings, index: setting}

    def _first_bind_group(self, group: Any, layout: Any) -> Any:
        if layout is not None and layout.fits(group):
            return layout.realize((group,))
        return group._whole(self.computes)  # it may be meant for the next pipeline

    def feed(self, slot: int | str, feed: Feed) -> None:
        """Set a vertex buffer by its slot, or the `INDICES`."""
        key = "buffer", slot
        if self.bound.get(key) is not feed:
            self._activate(key, feed)
            raw, offset, size = feed.raw, feed.offset, feed.size
            if slot == INDICES:
                self.methods.set_index_buffer(raw, feed.format, offset, size)
            else:
                self.methods.set_vertex_buffer(slot, raw, offset, size)
            self.bound[key], self.draw = feed, None

    def _activate(self, key: Hashable, bound: UseList, offsets: Any = ()) -> None:
        if bound.checked != self.state.destroyed:
            bound.require_usable(self.state.destroyed)
            self.checked = -1
        if self.streams:
            self.batch.require_present([(bound, offsets)])
        if not (bound.recorded or self.batch):
            bound.note_recorded()
        self._others[key], self._logged = (bound, offsets), None

    def will_read(self, slots: int, indices: bool) -> None:
        """A buffer may still be set from an earlier draw, and unused by the next."""
        if (slots, indices) != self._reads:
            self._reads = slots, indices
            self.draw, self._logged, self.checked = None, None, -1

    def _is_seen(self, key: Any) -> bool:
        if type(key) is not tuple:
            return key not in self.settings  # a group of ours replaces the user's
        slots, indices = self._reads
        return indices if key[1] == INDICES else bool(key[1] < slots)

    def _active(self) -> list[Active]:
        """All that the next command sees."""
        others = (each for key, each in self._others.items() if self._is_seen(key))
        return [*self.settings.values(), *others]

    def before_command(self, once: UseList | None = None) -> None:
        """`once` is what only this draw or dispatch uses."""
        if once is not None:
            self._activate(_ONE_COMMAND, once)
            try:
                return self.before_command()
            finally:
                del self._others[_ONE_COMMAND]
        if not self.is_chosen:
            self.choose()
        if self.checked != self.state.destroyed:
            self.require_usable(self._active())
            if self.streams:
                self.batch.require_present(self._active())
        if self._overwrites and self._overwrites.spoilt:
            self._overwrites.require_unspoilt(self._active())
        settings, logged = self.settings, self._logged
        if settings is not logged:
            self.log.pending.update(settings.values() if logged else self._active())
            self._logged = settings
        if not self.is_emitted:
            self.emit()
        elif self.redirected:
            self.refresh()
        self.commands += 1

    def note_write(self, write: Write) -> None:
        if self._thread == threading.get_ident():  # other threads have no order with it
            self._overwrites = self._overwrites or Overwrites()
            self._overwrites.note(self.log, self.commands, write)

    def end(self) -> None:
        self._encoder.end()

    # The user's calls

    def _on_draw(self, *args: Any, **keywords: Any) -> None:
        self.will_read(_ALL_SLOTS, False)
        self.before_command()
        self.methods.draw(*args, **keywords)

    def _on_draw_indexed(self, *args: Any, **keywords: Any) -> None:
        self.will_read(_ALL_SLOTS, True)
        self.before_command()
        self.methods.draw_indexed(*args, **keywords)

    def _on_dispatch(self, *args: Any, **keywords: Any) -> None:
        self.before_command()
        self.methods.dispatch_workgroups(*args, **keywords)

    def _on_indirect(
        self, name: str, indirect_buffer: Any, indirect_offset: int
    ) -> None:
        is_indexed = name == "draw_indexed_indirect"
        size = 12 if self.computes else 20 if is_indexed else 16
        self.will_read(_ALL_SLOTS, is_indexed)
        self.before_command(
            buffer_uses(self.batch, indirect_buffer, indirect_offset, size)
        )
        getattr(self.methods, name)(indirect_buffer, indirect_offset)

    def _on_set_pipeline(self, pipeline: Any) -> None:
        self.methods.set_pipeline(pipeline)
        self.pipeline = getattr(pipeline, "wgsl_pipeline", None)
        self.variant = self.bound_variant = self.given = None
        self.is_chosen = False
        if self.pipeline is None:
            for index in list(self.placed):
                if self.placed[index][2]:
                    self.bind(self.whole(self.placed[index]))

    def _on_set_bind_group(
        self,
        index: int,
        bind_group: Any,
        dynamic_offsets_data: Any = (),
        dynamic_offsets_data_start: int | None = None,
        dynamic_offsets_data_length: int | None = None,
    ) -> None:
        start, length = dynamic_offsets_data_start, dynamic_offsets_data_length
        self.methods.set_bind_group(
            index, bind_group, dynamic_offsets_data, start, length
        )
        for each in (self.placed, self.bound, self._others):
            each.pop(index, None)
        if self.foreign is not None:
            self.foreign.add(index)
        self.given, self.is_chosen, self._logged = None, False, None
        if uses := getattr(bind_group, "wgsl_uses", None):
            self._activate(index, uses, (*dynamic_offsets_data[start:], *(0,) * 32))

    def _on_set_immediates(
        self,
        range_offset: int,
        data: Any,
        data_offset: int = 0,
        data_size: int | None = None,
    ) -> None:
        self.methods.set_immediates(range_offset, data, data_offset, data_size)
        given = memoryview(data).tobytes()[data_offset:][:data_size]
        parts = dict(self.immediates[1]) if self.immediates else {}
        parts.pop(range_offset, None)
        self.immediates = self.bound_immediates = None, {**parts, range_offset: given}

    def _on_set_vertex_buffer(
        self, slot: int, buffer: Any, offset: int = 0, size: Any = None
    ) -> None:
        self.methods.set_vertex_buffer(slot, buffer, offset, size)
        self._replace_feed(slot, buffer_uses(self.batch, buffer, offset, size))

    def _on_set_index_buffer(
        self,
        buffer: Any,
        index_format: str,
        offset: int = 0,
        size: Any = None,
    ) -> None:
        self.methods.set_index_buffer(buffer, index_format, offset, size)
        self._replace_feed(INDICES, buffer_uses(self.batch, buffer, offset, size))

    def _replace_feed(self, slot: int | str, uses: UseList) -> None:
        self.bound["buffer", slot] = self.draw = None
        self._activate(("buffer", slot), uses)

    def _on_execute_bundles(self, bundles: Iterable[Any]) -> None:
        """WebGPU unsets everything after this. We still remember the groups."""
        bundles = list(bundles)
        recorded = [(uses, ()) for b in bundles for uses in bundle_uses(self.batch, b)]
        self.require_usable(recorded)
        if self.streams:
            self.batch.require_present(recorded)
        if self._overwrites:
            self._overwrites.require_unspoilt(recorded)
        self.methods.execute_bundles(bundles)
        self.commands += 1
        self.log.pending.update(recorded)
        self._others.clear()
        self.attach(self.methods)
        self.foreign, self.draw, self._logged, self.checked = set(), None, None, -1

    def _on_end(self) -> None:
        self._close()
        try:
            self.methods.end()
        finally:
            if self.batch:
                self.batch.end_pass()

    def _on_finish(self, **keywords: Any) -> Any:
        bundle = self.methods.finish(**keywords)
        self._close()
        bundle.wgsl_uses = fixed(use._replace(position=-1) for use in self.log)
        return bundle

    def _close(self) -> None:
        self._hooks.remove()
        self._encoder.wgsl_pass = _Ended
        self.state.passes.pop(id(self), None)
        if self._overwrites:
            self._overwrites.forget()


_HANDLERS: dict[str, Callable[..., Any]] = {
    "set_pipeline": UserPass._on_set_pipeline,
    "set_bind_group": UserPass._on_set_bind_group,
    "set_immediates": UserPass._on_set_immediates,
    "end": UserPass._on_end,
}
_COMPUTE_HANDLERS: dict[str, Callable[..., Any]] = {
    **_HANDLERS,
    "dispatch_workgroups": UserPass._on_dispatch,
    **by_name(UserPass._on_indirect, "dispatch_workgroups_indirect"),
}
_RENDER_HANDLERS: dict[str, Callable[..., Any]] = {
    **_HANDLERS,
    "set_vertex_buffer": UserPass._on_set_vertex_buffer,
    "set_index_buffer": UserPass._on_set_index_buffer,
    "execute_bundles": UserPass._on_execute_bundles,
    "finish": UserPass._on_finish,
    "draw": UserPass._on_draw,
    "draw_indexed": UserPass._on_draw_indexed,
    **by_name(UserPass._on_indirect, "draw_indirect", "draw_indexed_indirect"),
}
