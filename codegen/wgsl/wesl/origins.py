"""Give linked WESL back what linking loses: order, names, comments and positions.

Each declaration, member, parameter and statement goes into the linker with a tag, which
leads back to what its author wrote.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...diagnostics import Diagnostic, Piece, Precision, Problem, Source, Span, suggest
from ...quirks import wesl_py
from ...runtime.errors import ShaderError
from ..declarations import predeclared
from ..syntax.hints import FUNCTION_HINTS, STRUCT_HINTS, VARIABLE_HINTS, Comments
from ..syntax.keywords import KEYWORDS, WORD
from ..syntax.tree import Declaration
from ..usage.body import names_used
from .outline import Outline, outlines
from .packages import WeslModule

UNDER_FALSE_IF = (
    "it is declared under an `@if` that does not hold; set its flag with -D"
)
_HINTS = {"struct": STRUCT_HINTS, "var": VARIABLE_HINTS, "fn": FUNCTION_HINTS}
_PART_HINTS = {"struct": ("format",), "fn": ("format", "instance")}
_WORD = re.compile(WORD)
_LOCATION = re.compile(r"@\s*location\b")
_COLON = re.compile(r"\s*:\s*")
_CONDITION_LINE = re.compile(r"@\w+ *(\(.*\))? *\n\s*")
_NAME = re.compile(rf"[.@]\s*{WORD}|{WORD}\s*:|({WORD})")
"""Its group is empty for a member, a parameter or an attribute."""


class Origin(NamedTuple):
    """What stands at a tag."""

    offset: int
    precision: Precision = Precision.START
    doc: str = ""
    hints: str = ""
    declaration: Outline | None = None
    """Set at the start of one."""
    is_parameter: bool = False
    type_at: int = 0
    """Where its type is written, if it has one."""


def origins_of(module: WeslModule) -> dict[int, Origin]:
    """By the offset of each tag."""
    code = module.code
    comments = Comments(module.file.text, code, module.comments)
    found: dict[int, Origin] = {}

    def hints(extent: Span, names: Collection[str]) -> str:
        claimed = comments.claim(extent, names).values()
        return ", ".join(f"{hint.name}={hint.value}".rstrip("=") for hint in claimed)

    def type_at(name: Span) -> int:
        colon = _COLON.match(code, name[1])
        return colon.end() if colon else 0

    for outline in outlines(code):
        keyword, name, extent, _, parts, statements = outline
        is_function = keyword == "fn"
        doc_end = name[1] if keyword == "struct" else extent[1]
        found[extent[0]] = Origin(
            name[0],
            doc="" if is_function else comments.doc(extent[0], doc_end),
            hints=hints(extent, _HINTS.get(keyword, ())),
            declaration=outline,
            type_at=type_at(name),
        )
        for part in parts:
            is_input = bool(_LOCATION.search(code, *part.extent))
            if is_function and not is_input and "@" not in code[slice(*part.extent)]:
                comments.decline(part.extent, ("instance",))  # it may be a struct
            found[part.extent[0]] = Origin(
                part.name[0],
                doc="" if is_function else comments.doc(*part.extent),
                hints=hints(part.extent, _PART_HINTS[keyword] if is_input else ()),
                is_parameter=is_function,
                type_at=type_at(part.name),
            )
        for tag_at, (start, end) in statements:
            # The linker drops a condition, and puts any statement on one line.
            if condition := _CONDITION_LINE.match(code, start, end):
                start = condition.end()
            is_one_line = "\n" not in code[start:end].rstrip()
            found[tag_at] = Origin(
                start, Precision.LINE if is_one_line else Precision.START
            )
    for problem in comments.unclaimed():
        raise problem
    return found


class Linked(NamedTuple):
    """A module as it took part in linking."""

    module: WeslModule
    origins: Mapping[int, Origin]
    linker_path: Sequence[str]
    shown_path: Sequence[str]
    """From `package` or a library's name. `SOURCE` has names made from this."""


class _LinkedDeclaration(NamedTuple):
    home: Linked
    outline: Outline
    chunks: list[tuple[Origin, str]]

    @property
    def title(self) -> str:
        return self.home.module.code[slice(*self.outline.name)]


def restore(
    linked: str, modules: Mapping[int, Linked], main: Linked, values: Mapping[str, str]
) -> Source:
    """`modules` goes by the numbers in the tags. `values` are yet to be declared."""
    head, tagged = wesl_py.split_at_tags(linked)
    declarations: list[_LinkedDeclaration] = []
    for number, offset, text in tagged:
        origin = modules[number].origins[offset]
        if origin.declaration:
            declarations.append(
                _LinkedDeclaration(modules[number], origin.declaration, [])
            )
        declarations[-1].chunks.append((origin, text))
    declarations.sort(
        key=lambda d: (d.home is not main, d.home.shown_path, d.outline.extent)
    )
    named = {
        wesl_py.mangle(each.home.linker_path, each.title): each
        for each in declarations
        if each.outline.keyword != "const_assert"
    }
    for each in declarations:
        if each.home is not main and each.title in values:
            _require_no_hidden_name(each, values)
    builtins = _builtins_used(declarations, named, main, values)
    renamed = {
        mangled: (
            each.title
            if each.home is main and each.title not in builtins
            else wesl_py.mangle(each.home.shown_path, each.title)
        )
        for mangled, each in named.items()
    }
    root = main.module.file
    directives = sorted({line for line in head.split("\n") if line.strip()})
    pieces = [Piece(f"{line}\n", root, 0, Precision.START) for line in directives]
    for each in declarations:
        pieces += _pieces(each, renamed)
    source = Source(root, pieces)
    titles = {renamed[mangled]: each.title for mangled, each in named.items()}
    source.names = {name: title for name, title in titles.items() if name != title}
    return source


def _titles(home: Linked) -> set[str]:
    """The names that a module declares or imports."""
    code, origins = home.module.code, home.origins.values()
    declared = {code[slice(*o.declaration.name)] for o in origins if o.declaration}
    return declared | home.module.aliases.keys()


def _require_no_hidden_name(
    constant: _LinkedDeclaration, values: Mapping[str, str]
) -> None:
    """A value goes in after linking, when only the main module's names are left."""
    used = set(_NAME.findall(values[constant.title]))
    if hidden := (used & _titles(constant.home)) - values.keys():
        name = min(hidden)
        cause = (
            f"the value for `{constant.title}` uses `{name}` of this file, which the "
            "shaders that import it cannot see"
        )
        problem = Problem(
            constant.outline.name, cause, f"give {name} a value with -D, too"
        )
        raise constant.home.module.file.error(problem)


def _pieces(
    declaration: _LinkedDeclaration, renamed: Mapping[str, str]
) -> Iterator[Piece]:
    file, indent = declaration.home.module.file, ""
    for index, (origin, text) in enumerate(declaration.chunks, 1):
        text = wesl_py.unmask(_WORD.sub(lambda m: renamed.get(m[0], m[0]), text))
        if index == len(declaration.chunks):
            text = f"{text.rstrip()}\n\n"
        # A chunk ends with the next one's indentation, which goes with that one.
        body = text.rstrip(" ") if "\n" in text else text
        following = text[len(body) :]
        body = re.sub(r"(?m)^ +\n", "", body)
        if origin.hints:
            body = _with_hints(body, origin)
            indent = "\n    " if origin.is_parameter else indent
        lines = origin.doc.splitlines()
        doc = "".join(f"{indent}// {line}".rstrip() + "\n" for line in lines)
        cut = body.index(": ") + 2 if origin.type_at else len(body)
        yield Piece(doc + indent + body[:cut], file, origin.offset, origin.precision)
        if origin.type_at:
            yield Piece(body[cut:], file, origin.type_at, Precision.START)
        indent = following


def _with_hints(text: str, origin: Origin) -> str:
    """They go on the name's line. Except in a parameter, attributes stand above it."""
    is_below = text.startswith("@") and not origin.is_parameter
    *above, named = text.split("\n", 1) if is_below else [text]
    line, _, rest = named.partition("\n")
    return "\n".join([*above, f"{line} // codegen: {origin.hints}", rest])


def _builtins_used(
    declarations: Sequence[_LinkedDeclaration],
    named: Mapping[str, _LinkedDeclaration],
    main: Linked,
    values: Collection[str],
) -> set[str]:
    """The names that no module declares. Any but a built-in one is an error."""
    builtins: set[str] = set()
    errors = []
    titles = {each.title for each in named.values() if each.home is main}
    for each in declarations:
        text = "".join(text for _, text in each.chunks)
        in_head, in_code = _free_names(text, each.outline, named)
        # The resolver knows best what is wrong with a type or attribute. But it would
        # take a name of the main module, which other modules cannot see.
        for name in sorted(in_code | (in_head & titles)):
            if _is_predeclared(name):
                builtins.add(name)
            elif name not in values:
                errors.append(_undeclared(name, each))
    if errors:
        raise ShaderError(errors)
    return builtins


def _free_names(
    text: str, outline: Outline, declared: Collection[str]
) -> tuple[set[str], set[str]]:
    """Those before a body or an initializer, and those in it."""

    def names(code: str) -> set[str]:
        words = {word for word in _NAME.findall(code) if word.isidentifier()}
        return {w for w in words - KEYWORDS - {"_"} if w not in declared}

    if outline.keyword != "fn":
        head, _, initializer = text.partition("=")
        return names(head), names(initializer)
    start = text.index("{")
    parameters = re.findall(rf"({WORD}):", text[:start])
    function = Declaration(
        "fn",
        "",
        (0, 0),
        children=tuple(Declaration("", name, (0, 0)) for name in parameters),
        body=(start, len(text)),
    )
    return names(text[:start]), names_used(function, text, names(text[start:]))


def _is_predeclared(name: str) -> bool:
    is_type = name in predeclared.NAMES or predeclared.TEXEL_FORMAT.fullmatch(name)
    return bool(is_type) or wesl_py.is_builtin(name)


def _undeclared(name: str, declaration: _LinkedDeclaration) -> Diagnostic:
    module, outline = declaration.home.module, declaration.outline
    use = re.compile(rf"(?<![\w.]){name}\b").search(module.code, *outline.extent)
    code = module.code
    locals_ = re.findall(r"\b(?:let|var) +(\w+)", code[slice(*outline.extent)])
    if name in _titles(declaration.home) or (name in locals_ and "@if" in code):
        fix = UNDER_FALSE_IF
    else:
        known = sorted({*_WORD.findall(code), *predeclared.NAMES} - {name})
        fix = suggest(name, known, f"declare it, import it, or pass -D {name}=VALUE")
    cause = f"cannot find declaration of `{name}`"
    problem = Problem(use.span() if use else outline.name, cause, fix)
    return Source.of(module.file).diagnose(problem)
