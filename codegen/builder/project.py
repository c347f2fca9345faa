"""What a build is to generate: its targets, each with its options and its sources."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..diagnostics import Diagnostic, File, ShaderError, UsageError, quote, suggest
from ..emit.identifiers import is_fixed, module_name
from ..options import Defines, Options, Rule
from ..patterns import Pattern
from ..wgsl.sources.files import is_python, is_wesl
from .discovery import Input, Manifests, Watched, find_inputs
from .reading import Disk, Reader
from .targets import Target, digest, gather

if TYPE_CHECKING:
    from ..wgsl.sources.inline import InlineShader

# Only other values are worth loading the parser for.
_PLAIN_VALUE = r"-?(?:0|[1-9][0-9]*)(?:[iuf]|\.[0-9]+f?)?|true|false|[fiu]32"


class _Candidate:
    """A shader among the inputs: a file, or a string in one."""

    def __init__(
        self,
        input: Input,
        inline: "InlineShader | None" = None,
        given: File | None = None,
    ) -> None:
        """`given` is the text of `loads`."""
        self.input, self.inline, self.given = input, inline, given
        suffix = f":{inline.name}" if inline else ""
        self.label, self.name = input.path + suffix, input.name + suffix

    def matches(self, patterns: Iterable[Pattern]) -> bool:
        return any(pattern.matches(self.label, self.name) for pattern in patterns)


class _Reading(NamedTuple):
    """What one target could take a value for."""

    rules: list[Rule]
    files: list[File]
    fields: set[str]


class Project:
    def __init__(
        self, options: Options, text: str | None = None, watched: Watched | None = None
    ) -> None:
        """With `text`, that is the one shader, as if it lay in the current folder."""
        self.options = options
        self.targets: dict[str, Target] = {}
        """By label."""
        self.diagnostics: list[Diagnostic] = []
        self.imported: set[str] = set()
        self.pasted: set[str] = set()
        """Of the imported files, those that go in as text, and need not stand alone."""
        self._readings: list[_Reading] = []
        self._keys: dict[str, str] = {}
        self._file_keys: dict[File, str] = {}
        self._require_expressions()
        watched = watched or Watched(set(), set())
        manifests = Manifests(watched)
        inputs = find_inputs(options, manifests, watched)
        self._disk = Disk(inputs, manifests, watched)
        self._disk.reader(options.common)  # to check them, even with no shader
        candidates = [found for each in inputs for found in self._candidates(each)]
        if text is not None:
            given = File("<string>", "shader.wgsl", text)
            place = Input(given.path, given.name, ".", is_excluded=False)
            candidates.append(_Candidate(place, given=given))
        for candidate in candidates:
            if not self._is_excluded(candidate):
                self._add(candidate)
        for rule in options.rules:
            self._apply(rule, [each for each in candidates if each.matches(rule.files)])
        self._modules = {target.module for target in self.targets.values()}
        self._packages: dict[tuple[str, ...], set[str]] = {}
        for module in self._modules:
            for n in range(1, len(module)):
                self._packages.setdefault(module[:n], set()).add(module[n])
        self._require_distinct_modules()
        if self.targets and not self.diagnostics:
            self._require_values_used()

    def _require_expressions(self) -> None:
        for each in (self.options.common, *(r.options for r in self.options.rules)):
            for name, value in each.define.items():
                if isinstance(value, str) and not re.fullmatch(_PLAIN_VALUE, value):
                    from ..wgsl.sources.values import is_expression

                    if not is_expression(value):
                        raise UsageError(
                            f"the value of {name} is not a single WGSL expression: "
                            f"{quote(value)}"
                        )

    def _candidates(self, found: Input) -> Iterator[_Candidate]:
        if not is_python(found.path):
            yield _Candidate(found)
            return
        from ..wgsl.sources.inline import inline_shaders

        try:
            for inline in inline_shaders(self._disk.read(found.path, found.name)):
                yield _Candidate(found, inline)
        except ShaderError as error:
            self.diagnostics += () if found.is_excluded else error.diagnostics

    def _is_excluded(self, candidate: _Candidate) -> bool:
        patterns = self.options.exclude if candidate.inline else ()
        return candidate.input.is_excluded or candidate.matches(patterns)

    def _apply(self, rule: Rule, matched: list[_Candidate]) -> None:
        """Check that the rule has its shaders, and add its variant if it is one."""
        files = ", ".join(pattern.text for pattern in rule.files)
        if not matched:
            if self.options.stored_values is None and not self.diagnostics:
                raise UsageError(f"shaders: `{files}` matches none of the inputs")
        elif rule.module and matched[1:]:
            raise UsageError(
                f"shaders: the module {rule.module} needs one shader, but `{files}` "
                f"matches both {matched[0].label} and {matched[1].label}"
            )
        elif rule.module:
            self._add(matched[0], rule)

    def _add(self, candidate: _Candidate, variant: Rule | None = None) -> None:
        rules = [
            r for r in self.options.rules if not r.module and candidate.matches(r.files)
        ]
        label, inline = candidate.label, candidate.inline
        module = module_name(candidate.input.name)
        if variant:
            rules.append(variant)
            label = f"{label} (as {variant.module})"
            module = module_name(f"{variant.module.replace('.', '/')}.wgsl")
            if label in self.targets:
                raise UsageError(
                    f"shaders: two tables give the module {variant.module}"
                )
        elif inline:
            module = module_name(f"{'/'.join(module)}/{inline.name}.wgsl")
            self.pasted |= {label} if inline.is_part else set()
        options = self.options.common
        for rule in rules:
            options = options.updated(rule.options)
        named: dict[str, File] = {}
        try:
            reader = self._disk.reader(options)
            root = self._root(candidate, reader, options.define)
            sources = gather(root, candidate.input.root, options, reader, named)
        except ShaderError as error:
            self.diagnostics += error.diagnostics
            return
        finally:
            self.imported.update(named)
            self.pasted.update(named)
        self.imported.update(file.path for file in sources.imports)
        # A value that has filled a field of an f-string has done its work.
        fields = inline.fields if inline else set()
        defines = {n: value for n, value in options.define.items() if n not in fields}
        types_only = bool(options.types_only)
        self.targets[label] = Target(label, module, sources, defines, types_only)
        files = [root, *sources.imports, *named.values()]
        self._readings.append(_Reading(rules, files, fields))

    def _root(self, candidate: _Candidate, reader: Reader, defines: Defines) -> File:
        path, name = candidate.input.path, candidate.input.name
        if candidate.given:
            return reader.preprocessed(candidate.given)
        if candidate.inline:
            python = self._disk.read(path, name)
            return reader.preprocessed(candidate.inline.file(python, defines))
        return reader.read(path, name)

    def _require_distinct_modules(self) -> None:
        """Also apart by more than case, since the output may be used on any system."""
        owners: dict[str, Target] = {}
        for target in self.targets.values():
            name, path = ".".join(target.module), target.sources.root.path
            if (other := owners.setdefault(name.casefold(), target)) is not target:
                message = (
                    f"{other.label} and {target.label} would both become the module "
                    f"{name}\nfix: rename one"
                )
                self.diagnostics.append(Diagnostic(path, 1, 1, message))
            for submodule in filter(is_fixed, self.submodules(target)):
                message = (
                    f"the module {name}.{submodule} would hide a name that every "
                    f"generated module may define\nfix: rename that or {target.label}"
                )
                self.diagnostics.append(Diagnostic(path, 1, 1, message))

    def _require_values_used(self) -> None:
        options = self.options
        spare = options.stored_values or ()
        given = {n: v for n, v in options.common.define.items() if n not in spare}
        _require_used(given, self._readings, "no input")
        for rule in options.rules if options.stored_values is None else ():
            readings = [each for each in self._readings if rule in each.rules]
            files = ", ".join(pattern.text for pattern in rule.files)
            if readings:
                _require_used(rule.options.define, readings, f"nothing in {files}")

    def require_shaders(self) -> None:
        if self.targets or self.diagnostics:
            return
        inputs, what = self.options.inputs, "no .wgsl or .wesl file"
        if any(map(is_python, inputs)):
            what = (
                "no shader, as a file or as a string assigned to a module-level name,"
            )
        left = " that is not excluded" if self.options.exclude else ""
        raise UsageError(f"there is {what} in {', '.join(inputs)}{left}")

    def output_path(self, target: Target) -> str:
        """`a.wgsl` beside a folder `a/` is that package's own module."""
        path = "/".join(target.module)
        is_package = target.module in self._packages
        return f"{path}/__init__.py" if is_package else f"{path}.py"

    def submodules(self, target: Target) -> list[str]:
        return sorted(self._packages.get(target.module, ()))

    def can_lend(self, target: Target) -> bool:
        """Whether other modules may import classes from it.

        Not if that could form a cycle in Python. WESL files may import each other, and
        importing a module first runs its packages, which may be shaders too.
        """
        module = target.module
        if target.label not in self.imported or is_wesl(target.label):
            return False
        return not any(module[:n] in self._modules for n in range(1, len(module)))

    def lenders(self, target: Target) -> list[Target]:
        """The targets whose classes this one may use.

        With options of its own, a file may import others than it does as a part of this
        target. It then lends nothing, as the two might import each other.
        """
        paths = {file.path for file in target.sources.imports}
        others = (self.targets.get(file.path) for file in target.sources.imports)
        return [
            other
            for other in others
            if other and self.can_lend(other)
            if all(file.path in paths for file in other.sources.imports)
        ]

    def key(self, target: Target) -> str:
        """Changes whenever the target's output could."""
        return digest(*map(self._own_key, (target, *self.lenders(target))))

    def _own_key(self, target: Target) -> str:
        label, sources = target.label, target.sources
        if label not in self._keys:
            role = label in self.imported, label in self.pasted, self.can_lend(target)
            options = sorted(target.defines.items()), target.types_only
            self._keys[label] = digest(
                self.output_path(target),
                repr((role, options, self.submodules(target))),
                sources.recipe(),
                *map(self._file_key, (sources.root, *sources.imports)),
            )
        return self._keys[label]

    def _file_key(self, file: File) -> str:
        if file not in self._file_keys:
            self._file_keys[file] = digest(file.name, file.text, file.saved)
        return self._file_keys[file]


def _require_used(defines: Defines, readings: list[_Reading], subject: str) -> None:
    values = {name: given for name, given in defines.items() if isinstance(given, str)}
    if not values:
        return
    from ..wgsl.sources.free_names import refers_to

    texts = {file.text for each in readings for file in each.files}
    fields = {name for each in readings for name in each.fields}
    for name in values:
        others = (value for other, value in values.items() if other != name)
        if name in fields or any(refers_to(text, name) for text in (*texts, *others)):
            continue
        words = {word for text in texts for word in re.findall(r"[^\W\d]\w*", text)}
        fix = suggest(name, sorted((words | fields) - {name}), "remove it")
        if name in words:
            fix = "a comment, a member or a name local to a function takes no value"
        raise UsageError(f"{name} is given a value, but {subject} uses it; {fix}")
