"""What the templates of a module's GPU half need to know, beyond the model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..diagnostics import LineRun
from ..model import (
    AddressSpace,
    EntryPoint,
    Indexable,
    Instrumented,
    Module,
    OverrideConstant,
    Stage,
    Struct,
    Variable,
    leaf_of,
)
from ..quirks.backends import misreadings
from . import names, reserved
from .groups import group_views
from .scope import Import, ModuleScope


class OverrideView(NamedTuple):
    model: OverrideConstant
    name: str


class EntryPointView(NamedTuple):
    model: EntryPoint
    name: str
    resources: list[Variable]
    immediate: Variable | None
    needs: list[str]
    samples: list[Variable]
    left_out: str
    """Why it cannot run."""


class DebugBuild(NamedTuple):
    shader: Instrumented
    origins: list[LineRun]
    """With paths in place of the files' names."""


def gpu_context(
    module: Module, scope: ModuleScope, debug: DebugBuild | None
) -> dict[str, Any]:
    """The variables of `gpu_half.py.jinja` and the templates that it includes."""
    variables = {variable.name: variable for variable in module.variables}
    keywords = names.keywords(module, scope.titles)
    entry_points = [
        _entry_point_view(entry, scope, variables, keywords)
        for entry in module.entry_points
    ]
    lost = [
        _entry_point_view(entry, scope, variables, keywords, reason)
        for _, reason, entry in module.left_out
        if isinstance(entry, EntryPoint)
    ]
    origins: list[LineRun] = []
    if debug:
        origins = debug.origins
    elif entry_points or lost:
        origins = module.source.line_map()
    named = [
        v for v in module.variables if v.dynamic or v.space is AddressSpace.IMMEDIATE
    ]

    def keywords_beside(method: str) -> list[tuple[str, str]]:
        """The name and annotation of each of those, beside a method's own keywords."""
        taken = reserved.KEYWORDS_OF[method]
        return [
            (name + "_" * (name in taken), _given_for(variable, scope))
            for variable in named
            for name in [keywords[variable.name]]
        ]

    return {
        "named": named,
        "keywords_beside": keywords_beside,
        "pipeline_class": scope.fresh("_ComputePipeline"),
        "render_class": scope.fresh("_RenderPipeline"),
        "keywords": keywords,
        "misreadings": misreadings,
        "groups": group_views(module, keywords),
        "overrides": [OverrideView(o, keywords[o.name]) for o in module.overrides],
        "entry_points": entry_points + lost,
        # One that is left out is a stage's default only if there is no other.
        "stages": {
            stage.value: [view for view in entry_points if view.model.stage is stage]
            or [view for view in lost if view.model.stage is stage]
            for stage in Stage
        },
        "origins": origins,
        "checked": debug and debug.shader,
        "checked_name": debug and scope.fresh("_CHECKED"),
        "kernels": Import(scope, "debug" if debug else "gpu"),
        "fragment_class": scope.fresh("_Fragment"),
        "shader": scope.fresh("_SHADER"),
        "compute_class": scope.fresh("_Compute"),
    }


def _given_for(variable: Variable, scope: ModuleScope) -> str:
    """An index for a dynamic variable, and a value for a `var<immediate>`."""
    type_, rt = variable.type, scope.imported("rt")
    if variable.dynamic:
        return f"{rt}.Integer"
    if isinstance(type_, Struct):
        return scope.classes[type_]
    if isinstance(leaf := leaf_of(type_), Struct):
        return f"{rt}.ItemsLike[{scope.classes[leaf]}]"
    return f"{rt}.NumbersLike" if isinstance(type_, Indexable) else scope.accepted(leaf)


def _entry_point_view(
    entry: EntryPoint,
    scope: ModuleScope,
    variables: Mapping[str, Variable],
    keywords: Mapping[str, str],
    left_out: str = "",
) -> EntryPointView:
    if left_out:
        entry = entry._replace(uses=(), sampled=(), unfiltering=(), needs=(), inputs=())
    used = [variables[name] for name in entry.uses]
    return EntryPointView(
        entry,
        scope.python[entry.name],
        resources=[v for v in used if v.space is not AddressSpace.IMMEDIATE],
        immediate=next((v for v in used if v.space is AddressSpace.IMMEDIATE), None),
        needs=[keywords[name] for name in entry.needs],
        samples=[variables[name] for name in (*entry.sampled, *entry.unfiltering)],
        left_out=left_out,
    )
