"""Turn a project's shaders into modules, with one class for each shared struct.

A struct belongs to the module of the file that declares it, if that file is an input
and means the same on its own. Otherwise it gets a module in `_shared`, named after its
content, so that importers agree on it without knowing of each other.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..diagnostics import ShaderError
from ..emit.module import Home, render_module, render_shared, scope_of
from ..emit.names import SHARED, identifier
from ..model import Array, Module, Struct, inner_structs
from ..seal import seal
from ..wgsl.declarations.resolve import resolve
from .project import Project, digest


class _Placement(NamedTuple):
    homes: dict[Struct, Home]
    """The shader's structs that are defined elsewhere."""
    lent: dict[str, Home]
    """Those that it defines, by identity."""
    shared: dict[str, str]
    """The `_shared` modules that it needs, by path."""


class Compiler:
    def __init__(self, project: Project, black: Mapping[str, Any]) -> None:
        self._project, self._black = project, black
        self._models: dict[str, Module | None] = {}
        self._placements: dict[str, _Placement] = {}

    def model(self, path: str) -> Module | None:
        """None for a fragment. Whoever includes it reports any real error in it."""
        if path not in self._models:
            try:
                self._models[path] = resolve(self._project.shaders[path].source)
            except ShaderError:
                if path not in self._project.pasted:
                    raise
                self._models[path] = None
        return self._models[path]

    def files(self, path: str) -> dict[str, str]:
        """The shader's module and the shared ones that it needs, by output path."""
        module = self.model(path)
        if module is None:
            return {}
        shader = self._project.shaders[path]
        target = self._project.output_path(shader)
        homes, _, shared = self._place(path, module)
        submodules = self._project.submodules(shader)
        text = render_module(module, target, submodules, homes, self._black)
        if path not in self._project.imported:  # no one else will ask for it
            del self._models[path], self._placements[path]
        return {**shared, target: seal(target, text)}

    def _place(self, path: str, module: Module) -> _Placement:
        if path in self._placements:
            return self._placements[path]
        project, shader = self._project, self._project.shaders[path]
        placement = self._placements[path] = _Placement({}, {}, {})
        if not shader.imports and path not in project.imported:
            return placement
        offered = self._offered_to(path)
        scope = scope_of(module, project.submodules(shader))
        lends = project.can_lend(shader)
        identities: dict[Struct, str] = {}
        for kind in module.structs:
            identity = identities[kind] = _identity(kind, identities)
            is_own = kind.origin.path == path and (
                lends or path not in project.imported
            )
            if identity in offered:
                placement.homes[kind] = offered[identity]
            elif not is_own and all(s in placement.homes for s in inner_structs(kind)):
                placement.homes[kind] = self._share(kind, placement)
            elif lends:
                array = scope.arrays.get(kind, "")
                placement.lent[identity] = Home(
                    shader.module, scope.classes[kind], array
                )
        return placement

    def _offered_to(self, path: str) -> dict[str, Home]:
        shaders = self._project.shaders
        offered: dict[str, Home] = {}
        for other in reversed(shaders[path].imports):
            lends = other in shaders and self._project.can_lend(shaders[other])
            if lends and (model := self.model(other)):
                offered |= self._place(other, model).lent
        return offered

    def _share(self, kind: Struct, placement: _Placement) -> Home:
        text, name, array = render_shared(kind, placement.homes, self._black)
        stem = identifier(kind.origin.name.rpartition("/")[2].rpartition(".")[0])
        stable = hashlib.sha256(text.encode()).hexdigest()
        module = f"{stem[:40].lower()}_{stable[:10]}"
        target = f"{SHARED}/{module}.py"
        placement.shared[target] = seal(target, text)
        return Home((SHARED, module), name, array)


def _identity(kind: Struct, known: Mapping[Struct, str]) -> str:
    """Equal for one declaration with one layout, whichever shader it is part of."""
    parts = [kind.origin.path, kind.title, repr((kind.size, kind.align, kind.packed))]
    for member in kind.members:
        leaf = member.type
        counts: list[int] = []
        while isinstance(leaf, Array):
            counts, leaf = [*counts, leaf.count], leaf.element
        name = known[leaf] if isinstance(leaf, Struct) else leaf.name
        parts.append(repr((member.name, name, counts, member.offset, member.location)))
    return digest(*parts)
