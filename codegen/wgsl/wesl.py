"""Link WESL with the wesl-py package."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping
from typing import Any, Protocol

from ..config import Options
from ..diagnostics import Diagnostic, File, ShaderError, Source
from .wesl_origins import restore


class Reader(Protocol):
    names: dict[str, str]

    def file(self, path: str) -> File: ...
    def __hash__(self) -> int: ...


@functools.lru_cache(maxsize=1)
def _modules(reader: Reader, folder: str) -> dict[str, File]:
    """The inputs by module path. A .wesl file wins over a .wgsl of the same name."""
    files = {}
    for path in sorted(reader.names, key=lambda path: path.lower().endswith(".wesl")):
        if name := _module_name(path, folder):
            with contextlib.suppress(ShaderError):  # reported as an input of its own
                files[name] = reader.file(path)
    return files


def link(
    root: File, folder: str, options: Options, reader: Reader
) -> tuple[Source, list[File]]:
    """The linked shader and the files it imports. `package::` means `folder`."""
    wesl = _load_linker(root)
    try:
        compiler = wesl.Compiler.from_project(os.path.dirname(root.path) or ".")
        folder, dependencies = os.fspath(compiler.root_directory), dict(
            compiler.dependencies
        )
    except FileNotFoundError:
        dependencies = {}
    except (ValueError, wesl.CompileError) as error:
        raise ShaderError(
            [Diagnostic(root.path, 1, 1, f"wesl.toml: {error}")]
        ) from None
    dependencies |= {
        os.path.basename(os.path.abspath(path)): path for path in options.include
    }
    # The linker gets our reading of each file, without BOM and with LF line ends.
    files = dict(_modules(reader, folder))
    main = _module_name(root.path, folder) or "package::main"
    files[main] = root
    try:
        result = wesl.compile(
            {name: file.text for name, file in files.items()},
            root=main,
            options=wesl.CompileOptions(keep_main=True),
            features=dict.fromkeys(options.define, True),
            filenames={name: file.path for name, file in files.items()},
            root_directory=folder,
            dependencies={n: p for n, p in dependencies.items() if n.isidentifier()},
        )
    except wesl.CompileError as error:
        raise ShaderError(
            _diagnose(found, root, files) for found in error.diagnostics
        ) from None
    except (ValueError, OSError) as error:
        raise ShaderError([Diagnostic(root.path, 1, 1, f"WESL: {error}")]) from None
    used = {
        name: files.get(name) or reader.file(source.filename)
        for name, source in sorted(result.sources.items())
        if name in files or source.filename
    }
    imported = [file for name, file in used.items() if name != main]
    return restore(result.wgsl, root, used, main), imported


def _load_linker(root: File) -> Any:
    try:
        import wesl
    except ImportError:
        message = (
            "reading WESL needs the wesl-py package\n"
            "fix: on Python 3.12 or later, install wgsl-codegen with its [wesl] extra, "
            "or run `pip install wesl-py`"
        )
        raise ShaderError([Diagnostic(root.path, 1, 1, message)]) from None
    return wesl


def _module_name(path: str, folder: str) -> str:
    """Empty for a file that no import could name."""
    parts = os.path.splitext(os.path.relpath(path, folder))[0].split(os.sep)
    if not all(part.isidentifier() for part in parts):
        return ""
    return "package" if parts == ["package"] else "::".join(["package", *parts])


def _diagnose(found: Any, root: File, files: Mapping[str, File]) -> Diagnostic:
    file = files.get(found.module) or File(
        found.filename or root.path, "", found.source or ""
    )
    lines = file.text.split("\n")[: (found.line or 1) - 1]
    start = sum(map(len, lines)) + len(lines) + (found.column or 1) - 1
    return file.diagnostic((start, start + 1), found.message)
