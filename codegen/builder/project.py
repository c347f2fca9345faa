"""What a build is to generate: its targets, each with its options and its sources."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..diagnostics import Diagnostic, File, UsageError
from ..emit.identifiers import is_fixed, module_name
from ..options import Defines, Options, Rule
from ..patterns import Pattern, relative
from ..runtime.errors import ShaderError
from ..wgsl.sources.files import is_python, is_wesl
from .discovery import Input, Manifests, Watched, find_inputs
from .reading import Disk, FileReader
from .targets import Target, digest, gather
from .value_checks import Consumer, require_expressions, require_values_used

if TYPE_CHECKING:
    from ..wgsl.sources.inline import InlineShader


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


def unread_note(places: Sequence[str]) -> str:
    return (
        "A shader string inside a class or a function is not read "
        f"({', '.join(places)}). "
        "Move it to the module's level, or pass it to codegen.loads"
    )


class Project:
    def __init__(
        self, options: Options, text: str | None = None, watched: Watched | None = None
    ) -> None:
        """With `text`, that is the one shader, as if it lay in the current folder."""
        self.options = options
        self.targets: dict[str, Target] = {}
        """By label."""
        self.diagnostics: list[Diagnostic] = []
        self.unread: list[str] = []
        """The file and line of each shader string in a class or a function."""
        self.imported: set[str] = set()
        self.pasted: set[str] = set()
        """Of the imported files, those that go in as text, and need not stand alone."""
        self._consumers: list[Consumer] = []
        self._keys: dict[str, str] = {}
        self._file_keys: dict[File, str] = {}
        require_expressions(options)
        watched = watched or Watched(set(), set())
        manifests = Manifests(watched)
        inputs = find_inputs(options, manifests, watched)
        self._disk = Disk(inputs, manifests, watched)
        self._disk.reader(options.common)  # refuses a wrong folder or function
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
            require_values_used(options, self._consumers)

    def _candidates(self, found: Input) -> Iterator[_Candidate]:
        if not is_python(found.path):
            yield _Candidate(found)
            return
        from ..wgsl.sources.inline import inline_shaders

        try:
            shaders, unread = inline_shaders(self._disk.read(found.path, found.name))
            if not found.is_excluded:
                self.unread += [f"{found.path}:{line}" for line in unread]
            for inline in shaders:
                yield _Candidate(found, inline)
        except ShaderError as error:
            if not found.is_excluded:
                self.diagnostics += error.diagnostics

    def _is_excluded(self, candidate: _Candidate) -> bool:
        patterns = self.options.exclude if candidate.inline else ()
        return candidate.input.is_excluded or candidate.matches(patterns)

    def _apply(self, rule: Rule, matched: list[_Candidate]) -> None:
        """Check that the rule has its shaders, and add its variant if it is one."""
        if not matched:
            if self.options.stored_values is None and not self.diagnostics:
                raise UsageError(f"shaders: `{rule}` matches none of the inputs")
        elif rule.module and matched[1:]:
            raise UsageError(
                f"shaders: the module {rule.module} needs one shader, but `{rule}` "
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
            if inline.is_part:
                self.pasted.add(label)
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
        fields = inline.fields if inline else frozenset()
        types_only = bool(options.types_only)
        debug = bool(options.debug) and not types_only
        self.targets[label] = Target(
            label, module, sources, options.define, fields, types_only, debug
        )
        files = [root, *sources.imports, *named.values()]
        self._consumers.append(Consumer(rules, files, fields))

    def _root(
        self, candidate: _Candidate, reader: FileReader, defines: Defines
    ) -> File:
        path, name = candidate.input.path, candidate.input.name
        if candidate.given:
            return reader.preprocessed(candidate.given)
        if candidate.inline:
            python = self._disk.read(path, name)
            file = candidate.inline.file(python, defines, reader.preprocesses)
            return reader.preprocessed(file)
        return reader.read(path, name)

    def _require_distinct_modules(self) -> None:
        """Names must differ in more than case, as some file systems ignore that."""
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

    def require_shaders(self) -> None:
        if self.targets or self.diagnostics:
            return
        inputs, what = self.options.inputs, "no .wgsl or .wesl file"
        if any(map(is_python, inputs)):
            what = (
                "no shader, as a file or as a string assigned to a module-level name,"
            )
        left = " that is not excluded" if self.options.exclude else ""
        message = f"there is {what} in {', '.join(inputs)}{left}"
        if self.unread:
            message += f". {unread_note(self.unread)}"
        raise UsageError(message)

    def output_path(self, target: Target) -> str:
        """`a.wgsl` beside a folder `a/` is that package's own module."""
        path = "/".join(target.module)
        is_package = target.module in self._packages
        return f"{path}/__init__.py" if is_package else f"{path}.py"

    def paths_from(self, target: Target) -> dict[str, str]:
        """By each file's path, the way to it from the target's module."""
        paths = [file.path for file in (target.sources.root, *target.sources.imports)]
        if not self.options.output:
            return {}
        module = os.path.join(self.options.output, self.output_path(target))
        folder = os.path.dirname(os.path.realpath(module))
        ways = (relative(os.path.realpath(path), folder) for path in paths)
        return {p: way.replace(os.sep, "/") for p, way in zip(paths, ways, strict=True)}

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

        With options of their own, two files can import each other. So a target that
        lends only borrows from one whose imports are all among its own.
        """
        paths = [file.path for file in target.sources.imports]
        others = (self.targets[path] for path in paths if path in self.targets)
        lenders = list(filter(self.can_lend, others))
        if not self.can_lend(target):
            return lenders
        own = set(paths)
        return [t for t in lenders if all(f.path in own for f in t.sources.imports)]

    def key(self, target: Target) -> str:
        """Changes whenever the target's output could."""
        label, sources = target.label, target.sources
        if label not in self._keys:
            role = label in self.imported, label in self.pasted, self.can_lend(target)
            options = sorted(target.defines.items()), target.types_only
            self._keys[label] = digest(
                self.output_path(target),
                repr((role, options, self.submodules(target))),
                sources.recipe(),
                repr(target.debug and self.paths_from(target)),
                *map(self._file_key, (sources.root, *sources.imports)),
                *map(self.key, self.lenders(target)),
            )
        return self._keys[label]

    def _file_key(self, file: File) -> str:
        if file not in self._file_keys:
            self._file_keys[file] = digest(file.name, file.text, file.saved)
        return self._file_keys[file]
