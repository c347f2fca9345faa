"""One module to generate, with all the text that it is made from."""

from collections.abc import Callable
from importlib.util import source_hash
from typing import NamedTuple

from ..diagnostics import File, Source
from ..options import Defines, ShaderOptions, set_names
from ..wgsl.sources.compose import Composer
from ..wgsl.sources.files import is_wesl
from .reading import FileReader


def digest(*parts: str) -> str:
    """Python's own hash for source files. It differs between Python versions."""
    return source_hash("\0".join(parts).encode(errors="replace")).hex()


class Sources(NamedTuple):
    """The files of one shader. Finding them needs neither the parser nor the linker."""

    root: File
    imports: tuple[File, ...]
    """For WGSL, each comes after those that it imports."""
    assemble: Callable[[], Source]
    recipe: Callable[[], str]
    """Changes if the same files would be put together in another way."""


class Target(NamedTuple):
    label: str
    """What messages call it. For a file's own module, its path."""
    module: tuple[str, ...]
    sources: Sources
    defines: Defines
    fields: frozenset[str]
    """The defines that have filled a field of its f-string."""
    types_only: bool
    debug: bool


def gather(
    root: File,
    folder: str,
    options: ShaderOptions,
    reader: FileReader,
    named: dict[str, File],
) -> Sources:
    """`folder` is the input that `root` was found in.

    `named` gains the files that go in as text, or would with other flags. It does so
    even if there is an error.
    """
    if is_wesl(root.path):
        return _gather_wesl(root, folder, options.define, reader)
    composer = Composer(reader, set_names(options.define))
    try:
        source = composer.compose(root, [*map(reader.prelude, options.prelude)])
    finally:
        named |= composer.mentioned

    def recipe() -> str:
        return repr([(p.file.name, p.offset, len(p.text)) for p in source.pieces])

    return Sources(root, tuple(composer.included.values()), lambda: source, recipe)


def _gather_wesl(
    root: File, folder: str, defines: Defines, reader: FileReader
) -> Sources:
    from ..quirks import wesl_py

    modules = reader.packages.reach(root, folder)

    def assemble() -> Source:
        from ..wgsl.wesl.linker import link

        return link(modules, defines)

    def recipe() -> str:
        return repr([wesl_py.version(), *(module.recipe for module in modules)])

    imports = tuple(module.file for module in modules[1:] if module.file is not root)
    return Sources(root, imports, assemble, recipe)
