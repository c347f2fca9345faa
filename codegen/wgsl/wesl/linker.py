"""Link a WESL shader with the wesl-py package."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...diagnostics import (
    Diagnostic,
    File,
    Piece,
    Precision,
    Problem,
    Source,
    Span,
    suggest,
)
from ...options import Defines, as_wgsl, set_names, values_of
from ...quirks import wesl_py
from ...runtime.errors import ShaderError
from ..syntax.keywords import KEYWORDS, RESERVED
from .origins import UNDER_FALSE_IF, Linked, Origin, origins_of, restore
from .packages import CONSTANTS, Package, Path, WeslModule
from .paths import WrittenPath


class _Prepared(NamedTuple):
    number: int
    origins: dict[int, Origin]
    source: Source
    """The text for the linker."""


_prepared: WeakKeyDictionary[WeslModule, _Prepared] = WeakKeyDictionary()
_numbers = itertools.count()


def link(modules: Sequence[WeslModule], defines: Defines) -> Source:
    """`modules` has the shader's own first, then all that it may import."""
    modules = [*modules, _constants(defines)]
    shown = _shown_names(modules)
    _require_no_import_loop(modules, shown)
    by_name = {_for_linker(module.path): module for module in modules}
    texts = {name: _prepare(module).source.text for name, module in by_name.items()}
    try:
        text = wesl_py.link(texts, _for_linker(modules[0].path), set_names(defines))
    except ImportError:
        message = f"reading WESL needs the wesl-py package\nfix: {wesl_py.INSTALL}"
        raise ShaderError([Diagnostic(modules[0].file.path, 1, 1, message)]) from None
    except wesl_py.LinkError as error:
        found = (_diagnose(each, by_name, shown) for each in error.refusals)
        raise ShaderError(found) from None
    linked = {
        _prepare(module).number: Linked(
            module,
            _prepare(module).origins,
            name.split("::"),
            [shown[module.path.package], *_spelt(module.path.parts)],
        )
        for name, module in by_name.items()
    }
    return restore(
        text, linked, linked[_prepare(modules[0]).number], values_of(defines)
    )


def _constants(defines: Defines) -> WeslModule:
    """A value may use the shader's names, so it is only put in after linking."""
    text = ""
    for name in sorted(defines.keys() - KEYWORDS - RESERVED):
        given = defines[name]
        value = as_wgsl(given) if isinstance(given, bool) else wesl_py.PLACEHOLDER
        text += f"const {name} = {value};\n"
    return WeslModule(Path(CONSTANTS, ()), File("-D", "-D", text), {})


def _shown_names(modules: Sequence[WeslModule]) -> dict[Package, str]:
    """What this shader calls each package."""
    names = {modules[0].path.package: "package"}
    packages = [module.path.package for module in modules]
    packages += [each for module in modules for each in module.heads.values()]
    for package in dict.fromkeys(packages):
        name = _spelt([package.name.replace("-", "_") or "library"])[0]
        while name in names.values():
            name += "_"
        names.setdefault(package, name)
    return names


def _spelt(parts: Sequence[str]) -> list[str]:
    """A part that no import could spell gets a name of its own."""
    return [p if p.isidentifier() else f"x{p.encode().hex()}" for p in parts]


def _for_linker(path: Path) -> str:
    return "::".join(["package", f"p{path.package.number}", *_spelt(path.parts)])


def _show(path: Path, shown: Mapping[Package, str]) -> str:
    return "::".join([shown[path.package], *path.parts])


def _prepare(module: WeslModule) -> _Prepared:
    if module not in _prepared:
        file, code, number = module.file, module.code, next(_numbers)
        if overload := wesl_py.overload(code):
            raise file.error(overload)
        try:
            origins = origins_of(module)
            _require_distinct_names(module, origins)
        except Problem as problem:
            raise file.error(problem) from None
        edits = [
            *(((at, at), wesl_py.tag(number, at, code[at])) for at in origins),
            *dict(_into_one_package(module)).items(),
            *wesl_py.masks(code),
        ]
        source = Source(file, [Piece(code, file, 0)]).edited(
            (span, Piece(text, file, span[0], Precision.START)) for span, text in edits
        )
        _prepared[module] = _Prepared(number, origins, source)
    return _prepared[module]


def _into_one_package(module: WeslModule) -> Iterator[tuple[Span, str]]:
    """Edits that make each path start as `_for_linker` has it."""
    for reference in module.references:
        head = reference.parts[0]
        if head == "super" or module.is_through_alias(reference):
            continue
        package = module.heads.get(head)
        name = f"p{package.number}" if package else f"unknown_{head}"
        if not reference.alias:
            yield reference.head, f"package::{name}"
            continue
        yield (reference.statement, reference.statement), " package::"
        is_bare = reference.span == reference.head
        yield reference.head, f"{name} as {head}" if is_bare else name


def _require_distinct_names(module: WeslModule, origins: Mapping[int, Origin]) -> None:
    """The linker would take one of the two without a word."""
    names = [
        (each.alias, each.span, each.parts)
        for each in module.references
        if each.alias and not each.is_conditional
    ]
    for origin in origins.values():
        outline = origin.declaration
        if outline and not outline.is_conditional and outline.keyword != "const_assert":
            names.append((module.code[slice(*outline.name)], outline.name, ()))
    first: dict[str, tuple[Span, tuple[str, ...]]] = {}
    for name, span, parts in names:
        earlier, meaning = first.setdefault(name, (span, parts))
        if earlier != span and not (parts and parts == meaning):
            see = "the first is at", earlier
            fix = "rename one, or import it with `as`"
            raise Problem(span, f"`{name}` is declared twice", fix, see=see)


def _require_no_import_loop(
    modules: Sequence[WeslModule], shown: Mapping[Package, str]
) -> None:
    paths = {module.path for module in modules}
    imports = {
        module.path.child(reference.alias): (path, module, reference)
        for module in modules
        for reference in module.references
        if reference.alias
        for path in module.meanings(reference)
        if path not in paths
    }
    if chain := wesl_py.endless_import({k: v[0] for k, v in imports.items()}):
        _, module, reference = imports[chain[-1]]
        names = " -> ".join(_show(path, shown) for path in chain[-8:])
        fix = "import the name from the file that declares it"
        problem = Problem(reference.span, f"the imports form a cycle: {names}", fix)
        raise module.file.error(problem)


def _diagnose(
    refusal: wesl_py.Refusal,
    modules: Mapping[str, WeslModule],
    shown: Mapping[Package, str],
) -> Diagnostic:
    names = {f"p{package.number}": name for package, name in shown.items()}
    message = re.sub(
        r"package::(p\d+)\b", lambda m: names.get(m[1], m[0]), refusal.message
    )
    if refusal.offset is not None:
        problem = Problem((refusal.offset, refusal.offset + 1), message)
        return _prepare(modules[refusal.module]).source.diagnose(problem)
    for module in modules.values():
        for reference in module.references:
            if found := _not_found(module, reference, refusal.missing, modules, shown):
                return Source.of(module.file).diagnose(found)
    return Diagnostic(next(iter(modules.values())).file.path, 1, 1, message)


def _not_found(
    module: WeslModule,
    reference: WrittenPath,
    missing: str,
    modules: Mapping[str, WeslModule],
    shown: Mapping[Package, str],
) -> Problem | None:
    """Why `reference` leads nowhere, if it is the one that the linker misses."""
    head = reference.parts[0]
    if missing.split("::")[:2] == ["package", f"unknown_{head}"]:
        fix = suggest(head, module.heads, f"name its folder with -I {head}=DIR")
        return Problem(reference.head, f"there is no library `{head}`", fix)
    for path in module.meanings(reference):
        if not path.parts or missing not in map(_for_linker, (path, path.parent)):
            continue
        name, home = path.parts[-1], modules.get(_for_linker(path.parent))
        if path.package is CONSTANTS:
            cause = f"`constants::{name}` has no value"
            return Problem(reference.span, cause, f"give one with -D {name}=VALUE")
        if home is None:
            file = os.path.join(path.package.root, *path.parent.parts or ["package"])
            cause = f"cannot find the module `{_show(path.parent, shown)}`"
            return Problem(reference.span, cause, f"correct it, or add {file}.wesl")
        outlines = (each.declaration for each in _prepare(home).origins.values())
        known = [home.code[slice(*each.name)] for each in outlines if each]
        fix = UNDER_FALSE_IF if name in known else suggest(name, known, "declare it")
        cause = f"`{_show(path.parent, shown)}` has no declaration `{name}`"
        return Problem(reference.span, cause, fix)
    return None
