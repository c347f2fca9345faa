"""The pipeline: from a target's sources to its model, and from that to its files."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..diagnostics import Diagnostic
from ..emit.module import Home, render_module
from ..emit.pipelines import DebugBuild
from ..model import Module
from ..runtime.errors import ShaderError
from ..seal import seal
from ..wgsl.declarations.resolve import Analysis, analyse
from ..wgsl.sources.values import with_values
from .project import Project
from .sharing import place_structs
from .targets import Target


class Compiled(NamedTuple):
    model: Module | None = None
    """None after errors, and for a fragment."""
    files: Mapping[str, str] = {}
    """The target's module and the shared ones that it needs, by output path."""
    lent: Mapping[str, Home] = {}
    """The structs that other modules may import from it, by identity."""
    diagnostics: tuple[Diagnostic, ...] = ()


def compile_target(
    target: Target,
    project: Project,
    offered: Mapping[str, Home],
    black: Mapping[str, Any],
) -> Compiled:
    """`offered` has the structs that its imports' own modules define."""
    source = with_values(target.sources.assemble(), target.defines, target.fields)
    analysis = analyse(source)
    model = analysis.module
    structs = place_structs(model, target, project, offered, black)
    path = project.output_path(target)
    text = render_module(
        model,
        path,
        project.submodules(target),
        structs.homes,
        black,
        types_only=target.types_only,
        stamp=structs.stamp,
        debug=_instrumented(target, project, analysis) if target.debug else None,
    )
    return Compiled(model, {**structs.shared, path: seal(path, text)}, structs.lent)


def _instrumented(target: Target, project: Project, analysis: Analysis) -> DebugBuild:
    from ..debug.rewrite import instrument

    source, paths = analysis.module.source, project.paths_from(target)
    origins = source.line_map(lambda file: paths.get(file.path, file.path))
    return DebugBuild(instrument(analysis), origins)


class Compiler:
    """Runs the pipeline for a target's lenders, once, and then for the target."""

    def __init__(self, project: Project, black: Mapping[str, Any]) -> None:
        self._project, self._black = project, black
        self._lenders: dict[str, Compiled] = {}

    def compile(self, target: Target) -> Compiled:
        if result := self._lenders.get(target.label):
            return result
        project = self._project
        offered: dict[str, Home] = {}
        for lender in reversed(project.lenders(target)):
            offered |= self.compile(lender).lent
        try:
            result = compile_target(target, project, offered, self._black)
        except ShaderError as error:
            # Whoever includes a fragment reports any real error in it.
            is_fragment = target.label in project.pasted
            result = Compiled(diagnostics=() if is_fragment else error.diagnostics)
        if project.can_lend(target):
            self._lenders[target.label] = result
        return result

    def compile_all(self) -> dict[str, Compiled]:
        """By label. Raises the errors of the whole project together."""
        project = self._project
        project.require_shaders()
        results = {label: self.compile(each) for label, each in project.targets.items()}
        found = [error for each in results.values() for error in each.diagnostics]
        if project.diagnostics or found:
            raise ShaderError([*project.diagnostics, *found])
        return results
