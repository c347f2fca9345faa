"""Link WESL with the wesl-py package."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Mapping
from typing import Any, Protocol

from ...config import Options
from ...diagnostics import Diagnostic, File, ShaderError, Source, suggest
from ..declarations import predeclared
from ..syntax.comments import blank_comments
from ..syntax.keywords import WORD
from .guards import decimal_floats, require_no_import_loop
from .origins import restore


class Reader(Protocol):
    names: dict[str, str]

    def file(self, path: str) -> File: ...
    def __hash__(self) -> int: ...


@functools.lru_cache(maxsize=1)
def _modules(reader: Reader, folder: str) -> dict[str, File]:
    """The inputs by module path. A .wesl file wins over a .wgsl of the same name."""
    files = {}
    for path in sorted(reader.names, key=lambda path: path.lower().endswith(".wesl")):
        with contextlib.suppress(ShaderError):  # reported as an input of its own
            files[_module_name(path, folder)] = _for_linker(reader.file(path))
    require_no_import_loop(files)
    return files


def _for_linker(file: File) -> File:
    return file._replace(text=decimal_floats(file.text))


def _project(wesl: Any, root: File, folder: str) -> tuple[str, dict[str, Any]]:
    """What `package::` means, and the libraries, by the nearest wesl.toml if any."""
    try:
        project = wesl.Compiler.from_project(os.path.dirname(root.path) or ".")
    except FileNotFoundError:
        return folder, {}
    except (ValueError, wesl.CompileError) as error:
        raise ShaderError([Diagnostic("wesl.toml", 1, 1, str(error))]) from None
    return os.fspath(project.root_directory), dict(project.dependencies)


def link(
    root: File, folder: str, options: Options, reader: Reader
) -> tuple[Source, list[File]]:
    """The linked shader and the files it imports. `package::` means `folder`."""
    wesl = _load_linker(root)
    folder, libraries = _project(wesl, root, folder)
    for path in options.include:
        if (name := os.path.basename(os.path.abspath(path))).isidentifier():
            libraries[name] = path
    main = _module_name(root.path, folder)
    files = {**_modules(reader, folder), main: _for_linker(root)}
    while True:
        try:
            result = wesl.compile(
                {name: file.text for name, file in files.items()},
                root=main,
                options=wesl.CompileOptions(keep_main=True),
                features=dict.fromkeys(options.define, True),
                filenames={name: file.path for name, file in files.items()},
                root_directory=folder,
                dependencies=libraries,
            )
        except wesl.CompileError as error:
            found = (_diagnose(each, root, files) for each in error.diagnostics)
            raise ShaderError(found) from None
        except (ValueError, OSError) as error:
            raise ShaderError([Diagnostic(root.path, 1, 1, f"WESL: {error}")]) from None
        # Files that the linker found for itself must get our reading of them too.
        sources = sorted(result.sources.items())
        others = {n: s.filename for n, s in sources if n not in files and s.filename}
        if not others:
            break
        files |= {name: _for_linker(reader.file(path)) for name, path in others.items()}
    used = {name: files[name] for name, _ in sources if name in files}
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
    """A part that no import could spell gets a name of its own, in its true place."""
    parts = os.path.splitext(os.path.relpath(path, folder))[0].split(os.sep)
    names = [p if p.isidentifier() else f"x{os.fsencode(p).hex()}" for p in parts]
    return "package" if parts == ["package"] else "::".join(["package", *names])


def _diagnose(found: Any, root: File, files: Mapping[str, File]) -> Diagnostic:
    file = files.get(found.module)
    file = file or File(found.filename or root.path, "", found.source or root.text)
    unknown = re.search(r"cannot find declaration of `?(\w+)", found.message)
    if unknown and not found.line:  # the linker gives no position for these
        code = blank_comments(file.text)[0]
        if use := re.search(rf"\b{unknown[1]}\b", code):
            known = sorted({*re.findall(WORD, code), *predeclared.NAMES} - {unknown[1]})
            fix = suggest(unknown[1], known, "declare it, or import it")
            return file.diagnostic(use.span(), f"{found.message}\nfix: {fix}")
    lines = file.text.split("\n")[: (found.line or 1) - 1]
    start = sum(map(len, lines)) + len(lines) + (found.column or 1) - 1
    return file.diagnostic((start, start + 1), found.message)
