"""What compute and render pipelines share: their layouts, and taking groups."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from ...codecs.ndarrays import describe, round_up
from ...structs.packing import packer
from ..binding.group import Group
from ..binding.layouts import GroupLayout
from ..commands.bind_groups import BindGroup, Setting
from ..commands.passes import Choice, Immediates, Placed
from ..device import native, quirks
from ..device.native import Device
from ..device.state import DeviceState, state_of
from .conflicts import require_no_conflict
from .layouts import exact_layouts, pinned_layout, whole_layout
from .shader import Immediate, ShaderStage


def _immediate_of(entry_points: Sequence[ShaderStage]) -> Immediate | None:
    found = {(i.name, i.type.signature): i for e in entry_points if (i := e.immediate)}
    if len(found) > 1:
        raise TypeError(
            f"var<immediate> {' and '.join(name for name, _ in found)} would share "
            "their bytes in one pipeline. Join them in one struct that both stages use"
        )
    return next(iter(found.values()), None)


def _forget(token: object, groups: Iterable[Group]) -> None:
    """A choice keeps the call's other groups alive, so it goes with its pipeline."""
    for group in groups:
        group._choices.pop(token, None)


class PipelineVariant:
    """One GPU pipeline. `exact` has the layouts at which we bind the groups."""

    def __init__(
        self,
        state: DeviceState,
        raw: Any,
        exact: Mapping[int, GroupLayout],
        gaps: Sequence[GroupLayout],
        immediate: object,
        count: int,
    ) -> None:
        self._count = count
        """How many bind groups a command needs, with those that the user sets."""
        self.raw, self.exact, self.immediate = raw, exact, immediate
        self._state = state
        self._layouts = [(index, each.key, each) for index, each in exact.items()]
        self._gaps: dict[int, Setting] = {
            gap.index: (BindGroup(state, gap.index, gap.raw(state), []), ())
            for gap in gaps
        }

    def choose(self, placed: Mapping[int, Placed]) -> dict[int, Setting]:
        settings = dict(self._gaps) if self._gaps else {}
        writes = False
        for index, key, layout in self._layouts:
            if index in placed:
                groups, indices, _ = placed[index]
                bind_group = groups[0]._realized.get(key)
                if bind_group is None or len(groups) > 1:
                    bind_group = layout.realize(groups)
                settings[index] = bind_group.setting(indices)
                writes = writes or bind_group.writes
        if writes:
            self._require_no_conflict(settings.values())
        return settings

    def _require_no_conflict(self, settings: Collection[Setting]) -> None:
        key = [bind_group.token for bind_group, _ in settings]
        first = next(iter(settings))[0]
        if key != first.cleared_with:
            computes = isinstance(self.raw, native.api().GPUComputePipeline)
            can_rehearse = computes and len(key) == self._count
            require_no_conflict(settings, self._rehearse if can_rehearse else None)
            first.cleared_with = key

    def _rehearse(self, settings: Collection[Setting]) -> None:
        encoder = self._state.device.create_command_encoder()
        compute_pass = encoder.begin_compute_pass()
        compute_pass.set_pipeline(self.raw)
        for bind_group, offsets in settings:
            compute_pass.set_bind_group(bind_group.index, bind_group.raw, offsets)
        compute_pass.dispatch_workgroups(1)
        compute_pass.end()
        encoder.finish()


class Pipeline:
    """`create` makes wgpu's pipeline from a pipeline layout.

    `pinned` has group classes whose layouts stand in for the shader's own. `keywords`
    are those of its methods: a variable of such a name is given with an underscore.
    """

    def __init__(
        self,
        device: Device,
        entry_points: Sequence[ShaderStage],
        create: Callable[[Any], Any],
        keywords: Collection[str],
        pinned: Sequence[type[Group]] = (),
    ) -> None:
        self.device = device
        self._state, self._create = state_of(device), create
        self._entry_points = entry_points
        self._where = " and ".join(dict.fromkeys(each.name for each in entry_points))
        self._pinned = {cls._index: pinned_layout(entry_points, cls) for cls in pinned}
        self._layouts = exact_layouts(device, entry_points, self._pinned)
        self._immediate = immediate = _immediate_of(entry_points)
        self._immediate_key = immediate and (immediate.name, immediate.type.signature)
        classes = [
            *pinned,
            *(g for e in entry_points for g in e.shader.groups.values()),
        ]
        self._dynamic = {
            variable.name: variable.group
            for cls in classes
            for variable in cls._variables
            if variable.dynamic
        }
        names = {*self._dynamic, *([immediate.name] if immediate else [])}
        self._aliases = {f"{name}_": name for name in names if name in keywords}
        self._token = object()
        """Stands for this pipeline in groups, without keeping it alive."""
        self._known_to: weakref.WeakSet[Group] = weakref.WeakSet()
        weakref.finalize(self, _forget, self._token, self._known_to)
        self._variants: dict[frozenset[int], PipelineVariant] = {}
        self.exact = self._variant(frozenset())

    def _variant(self, whole: frozenset[int]) -> PipelineVariant:
        """`whole` has the numbers at which the user binds whole groups."""
        whole = whole.difference(self._pinned)
        if whole in self._variants:
            return self._variants[whole]
        exact = {i: layout for i, layout in self._layouts.items() if i not in whole}
        layouts = exact | {i: whole_layout(self._entry_points, i) for i in whole}
        count = max(layouts, default=-1) + 1
        gaps = {i: GroupLayout(i, []) for i in range(count) if i not in layouts}
        size = round_up(4, self._immediate.type.size or 0) if self._immediate else 0
        with self._entry_points[0].shader.blaming(self.device, self._where):
            raw_layouts = [(layouts | gaps)[i].raw(self._state) for i in range(count)]
            raw = self._create(quirks.pipeline_layout(self.device, raw_layouts, size))
        bound_gaps = list(gaps.values()) if quirks.binds_gaps() else []
        variant = PipelineVariant(
            self._state,
            raw,
            exact,
            bound_gaps,
            self._immediate_key,
            len(layouts) + len(bound_gaps),
        )
        return self._variants.setdefault(whole, variant)

    def _raw(self) -> Any:
        raw = self._variant(frozenset(self._layouts)).raw
        raw.wgsl_pipeline = self  # so that a pass knows it when the user sets it
        return raw

    def choice(
        self, groups: tuple[Any, ...], named: Mapping[str, Any]
    ) -> Choice | None:
        """What to bind, if this call alone decides that; else None.

        The answer is kept with the last group, which in a frame is an object's own.
        """
        choice: Choice | None
        try:
            others, names, choice = groups[-1]._choices[self._token]
        except (IndexError, AttributeError, KeyError):
            others = names = choice = None
        if others != groups[:-1] or ((names or named) and names != named.keys()):
            choice = self._choice(groups, named)
            if groups:
                groups[-1]._choices[self._token] = groups[:-1], {*named}, choice
                self._known_to.add(groups[-1])
        elif named and choice:
            settings, direct = choice
            return {i: each.setting(named) for i, (each, _) in settings.items()}, direct
        return choice

    def _choice(
        self, groups: tuple[Any, ...], named: Mapping[str, Any]
    ) -> Choice | None:
        placed: dict[int, Placed] = {}
        self.place(groups, {}, placed)
        is_complete = (
            len(placed) == len(groups) and self._layouts.keys() <= placed.keys()
        )
        are_indices = all(self._dynamic.get(name) in placed for name in named)
        if self._immediate or not (is_complete and are_indices):
            return None
        self.place(groups, named, placed)
        settings = self.exact.choose(placed)
        return settings, {
            each for bound, _ in settings.values() for each in bound.direct
        }

    def place(
        self,
        groups: tuple[Any, ...],
        named: Mapping[str, Any],
        placed: dict[int, Placed],
    ) -> Immediates | None:
        """Put a call's groups and indices into `placed`, and give its immediates."""
        if named and self._aliases:
            named = {self._aliases.get(name, name): v for name, v in named.items()}
        given: dict[int, Placed] = {}
        for group in groups:
            if getattr(group, "_state", None) is not self._state:
                if not hasattr(group, "_realized"):
                    raise TypeError(
                        f"{self._where}: expected a Group, got {describe(group)}"
                    )
                raise ValueError(f"{self._where}: the group belongs to another device")
            index = group._index
            together = (*given[index][0], group) if index in given else (group,)
            given[index] = together, named, False
        immediates = self._place_keywords(named, given, placed) if named else None
        placed.update(given)
        return immediates

    def _place_keywords(
        self,
        named: Mapping[str, Any],
        given: dict[int, Placed],
        earlier: dict[int, Placed],
    ) -> Immediates | None:
        immediates: Immediates | None = None
        for name, value in named.items():
            if self._immediate and name == self._immediate.name:
                data = packer(self._immediate.type, name)(value)
                immediates = self._immediate_key, {0: data + bytes(-len(data) % 4)}
            elif name not in self._dynamic:
                raise TypeError(
                    f"{self._where} has no dynamic or immediate variable named {name}"
                )
            elif (index := self._dynamic[name]) in given:
                continue
            elif index in earlier:
                groups, indices, was_set = earlier[index]
                given[index] = groups, {**indices, **named}, was_set
            elif index in self._layouts:
                raise TypeError(f"{self._where}: {name}= needs Group{index} as well")
        return immediates

    def variant(
        self,
        placed: Mapping[int, Placed],
        foreign: set[int] | None,
        immediates: Immediates | None,
    ) -> PipelineVariant:
        """The one for a command. `foreign` is where the user may have set groups."""
        if self._immediate and not (
            immediates and immediates[0] in (None, self._immediate_key)
        ):
            name = self._immediate.name
            raise TypeError(
                f"{self._where} reads var<immediate> {name}: pass {name}=..."
            )
        if self._layouts.keys() <= placed.keys():
            return self.exact
        missing = frozenset(self._layouts.keys() - placed.keys())
        if foreign is not None and missing - foreign:
            index = min(missing - foreign)
            names = ", ".join(e.variable.name for e in self._layouts[index].entries)
            raise TypeError(f"{self._where} needs Group{index} ({names})")
        return self._variant(missing)
