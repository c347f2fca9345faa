"""Give each struct one class, however many shaders import it.

A struct belongs to the module of the file that declares it, if that file is an input
and means the same on its own. Otherwise it gets a module in `_shared`, named after its
content, so that importers agree on it without knowing of each other.
"""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..emit import format1
from ..emit.identifiers import SHARED, identifier
from ..emit.module import Home, render_shared, scope_of
from ..model import Array, Module, Struct, inner_structs
from ..seal import seal
from .project import Project
from .targets import Target


class Placement(NamedTuple):
    homes: dict[Struct, Home]
    """The shader's structs that are defined elsewhere."""
    shared: dict[str, str]
    """The `_shared` modules that it needs, by path."""
    lent: dict[str, Home]
    """The structs that it defines for others, by identity."""
    stamp: str = ""
    """Stands for those, so that an importer can tell a module of another build."""


def place_structs(
    model: Module,
    target: Target,
    project: Project,
    offered: Mapping[str, Home],
    black: Mapping[str, Any],
) -> Placement:
    placement = Placement({}, {}, {})
    is_imported, lends = target.label in project.imported, project.can_lend(target)
    if not target.sources.imports and not is_imported:
        return placement
    shapes: dict[Struct, str] = {}
    own: dict[str, Struct] = {}
    for struct in model.structs:
        shapes[struct] = _shape(struct, shapes)
        identity = f"{struct.origin.path}:{shapes[struct]}"
        is_own = struct.origin.path == target.sources.root.path
        may_stay = is_own and (lends or not is_imported)
        if identity in offered:
            placement.homes[struct] = offered[identity]
        elif not may_stay and all(s in placement.homes for s in inner_structs(struct)):
            placement.homes[struct] = _share(struct, placement, black)
        else:
            own[identity] = struct
    if not (lends and own):
        return placement
    scope = scope_of(model, project.submodules(target))
    names = {s: (scope.classes[s], scope.arrays.get(s, "")) for s in own.values()}
    stamp = _stable_digest(repr([(shapes[s], names[s]) for s in own.values()]))
    lent = {key: Home(target.module, *names[s], stamp) for key, s in own.items()}
    return placement._replace(lent=lent, stamp=stamp)


def _share(struct: Struct, placement: Placement, black: Mapping[str, Any]) -> Home:
    text, name, array = render_shared(struct, placement.homes, black)
    stem = identifier(struct.origin.name.rpartition("/")[2].rpartition(".")[0])
    stem = stem[:40].lower()
    old_name = f"{stem}_{format1.module_hash(struct, placement.homes, black)}"
    text += f'\n\n__format1__ = "{old_name}"\n'
    module = f"{stem}_{_stable_digest(text)}"
    path = f"{SHARED}/{module}.py"
    placement.shared[path] = seal(path, text)
    return Home((SHARED, module), name, array, old_module=(SHARED, old_name))


def _shape(struct: Struct, known: Mapping[Struct, str]) -> str:
    """Equal for one declaration with one layout, whichever shader it is part of."""
    parts: list[object] = [struct.origin.name, struct.title, struct.size, struct.align]
    parts += [struct.packed, str(struct.step_mode)]
    for member in struct.members:
        leaf = member.type
        counts: list[int] = []
        while isinstance(leaf, Array):
            counts, leaf = [*counts, leaf.count], leaf.element
        name = known[leaf] if isinstance(leaf, Struct) else leaf.name
        parts.append((member.name, name, counts, member.offset, member.location))
    return _stable_digest(repr(parts))


def _stable_digest(text: str) -> str:
    """The same on every machine. Ten digits would mark a module of old pickles."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]
