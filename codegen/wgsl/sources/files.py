"""Read shader files."""

from __future__ import annotations

import io
import os
from typing import TextIO

from ... import limits
from ...diagnostics import Diagnostic, File
from ...runtime.errors import ShaderError


def too_large(path: str) -> ShaderError:
    message = (
        f"the shader is larger than the limit of {limits.FILE_SIZE >> 20} MiB\n"
        "fix: split it, or move its data into a buffer"
    )
    return ShaderError([Diagnostic(path, 1, 1, message)])


def is_python(path: str) -> bool:
    return path.lower().endswith(".py")


def is_wesl(path: str) -> bool:
    return path.lower().endswith(".wesl")


def portable(name: str) -> str:
    """A file's name as UTF-8 reads it, whatever the locale."""
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")


def native(name: str) -> str:
    """The inverse of `portable`."""
    return name if name.isascii() else os.fsdecode(name.encode())


def as_read(text: str) -> str:
    """A string as `read_file` would give it from a file."""
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()


def _open(path: str) -> TextIO:
    if is_python(path):  # it may declare its encoding
        import tokenize

        return tokenize.open(path)
    return open(path, encoding="utf-8-sig")


def read_file(path: str, name: str) -> File:
    """The text without a byte order mark, and with every line end as LF."""
    try:
        with _open(path) as file:
            text = file.read(limits.FILE_SIZE + 1)
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        message = (
            f"the file is not UTF-8: byte 0x{error.object[error.start]:02X} is invalid "
            "there\nfix: save it as UTF-8"
        )
        raise ShaderError([Diagnostic(path, line, column, message)]) from None
    except SyntaxError as error:
        message = f"cannot read the file: {error.msg}\nfix: save it as UTF-8"
        raise ShaderError([Diagnostic(path, 1, 1, message)]) from None
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise ShaderError([Diagnostic(path, 1, 1, message)]) from None
    if len(text) > limits.FILE_SIZE:
        raise too_large(path)
    return File(path, name, text)
