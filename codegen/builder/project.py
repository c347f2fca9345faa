"""All the shaders of a build, each assembled into its complete text."""

from collections.abc import Iterable
from importlib.util import source_hash
from typing import NamedTuple

from ..config import Options
from ..diagnostics import Diagnostic, File, ShaderError, Source, UsageError
from ..emit.names import is_fixed, module_name
from ..wgsl.sources.compose import Composer
from .discovery import Inputs


class Shader(NamedTuple):
    source: Source
    module: tuple[str, ...]
    imports: tuple[str, ...]
    """The paths of the files in it, each after those that it imports."""


def digest(*parts: str) -> str:
    """Python's own hash for source files. It differs between Python versions."""
    return source_hash("\0".join(parts).encode(errors="replace")).hex()


class Project:
    def __init__(self, options: Options, text: str | None = None) -> None:
        """With `text`, that is the one shader, as if it lay in the current folder."""
        for name in options.define:
            if not name.isidentifier():
                raise UsageError(f"a define is a plain name, without a value: {name}")
        self.options, self.inputs = options, Inputs(options)
        self.shaders: dict[str, Shader] = {}
        self.diagnostics: list[Diagnostic] = []
        self.imported: set[str] = set()
        self.pasted: set[str] = set()
        """Of the imported files, those that go in as text, and need not stand alone."""
        self._keys: dict[str, str] = {}
        for path in self.inputs.names if text is None else ["<string>"]:
            try:
                file = (
                    self.inputs.file(path)
                    if text is None
                    else File(path, "shader.wgsl", text)
                )
                self.shaders[path] = self._assemble(file)
            except ShaderError as error:
                self.diagnostics += error.diagnostics
        self._modules = {shader.module for shader in self.shaders.values()}
        self._packages: dict[tuple[str, ...], set[str]] = {}
        for module in self._modules:
            for n in range(1, len(module)):
                self._packages.setdefault(module[:n], set()).add(module[n])
        self._require_distinct_modules()

    def _assemble(self, file: File) -> Shader:
        options, inputs = self.options, self.inputs
        imports: Iterable[str]
        if file.path.lower().endswith(".wesl"):
            from ..wgsl.wesl.linker import link

            source, files = link(file, inputs.roots[file.path], options, inputs)
            imports = [each.path for each in files]
            self.imported.update(imports)
        else:
            composer = Composer(inputs, options.define)
            try:
                source = composer.compose(
                    file, [inputs.file(p) for p in options.prelude]
                )
            finally:
                self.imported |= composer.mentioned
                self.pasted |= composer.mentioned
            imports = composer.included
        return Shader(source, module_name(file.name), tuple(imports))

    def _require_distinct_modules(self) -> None:
        """Also apart by more than case, since the output may be used on any system."""
        owners: dict[str, File] = {}
        for shader in self.shaders.values():
            name, file = ".".join(shader.module), shader.source.root
            if (other := owners.setdefault(name.casefold(), file)) is not file:
                message = (
                    f"{other.path} and {file.path} would both become the module "
                    f"{name}\nfix: rename one"
                )
                self.diagnostics.append(Diagnostic(file.path, 1, 1, message))
            for submodule in filter(is_fixed, self.submodules(shader)):
                message = (
                    f"the module {name}.{submodule} would hide a name that every "
                    f"generated module may define\nfix: rename that or {file.path}"
                )
                self.diagnostics.append(Diagnostic(file.path, 1, 1, message))

    def require_shaders(self) -> None:
        if not self.shaders and not self.diagnostics:
            places = ", ".join(self.options.inputs)
            raise UsageError(f"there is no .wgsl or .wesl file in {places}")

    def output_path(self, shader: Shader) -> str:
        """`a.wgsl` beside a folder `a/` is that package's own module."""
        path = "/".join(shader.module)
        return (
            f"{path}/__init__.py" if shader.module in self._packages else f"{path}.py"
        )

    def submodules(self, shader: Shader) -> list[str]:
        return sorted(self._packages.get(shader.module, ()))

    def can_lend(self, shader: Shader) -> bool:
        """Whether other modules may import from it.

        Not if that could form a cycle in Python. WESL files may import each other, and
        importing a module first runs its packages, which may be shaders too.
        """
        module = shader.module
        if shader.source.root.path.lower().endswith(".wesl"):
            return False
        return not any(module[:n] in self._modules for n in range(1, len(module)))

    def key(self, path: str) -> str:
        """Changes whenever the shader's output could."""
        shader = self.shaders[path]
        return digest(
            self._own_key(path),
            *(self._own_key(p) for p in shader.imports if p in self.shaders),
        )

    def _own_key(self, path: str) -> str:
        if path not in self._keys:
            shader = self.shaders[path]
            source = shader.source
            self._keys[path] = digest(
                self.output_path(shader),
                repr(
                    (
                        path in self.imported,
                        path in self.pasted,
                        self.can_lend(shader),
                        self.submodules(shader),
                        source.names,
                    )
                ),
                *(f"{piece.file.name}\0{piece.text}" for piece in source.pieces),
                repr(source.line_map()),
                source.root.name,
            )
        return self._keys[path]
