"""Read shader files."""

from __future__ import annotations

from ... import limits
from ...diagnostics import Diagnostic, File, ShaderError


def too_large(path: str) -> ShaderError:
    message = (
        f"the shader is larger than the limit of {limits.FILE_SIZE >> 20} MiB\n"
        "fix: split it, or move its data into a buffer"
    )
    return ShaderError([Diagnostic(path, 1, 1, message)])


def read_file(path: str, name: str) -> File:
    """The text without a byte order mark, and with every line end as LF."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(limits.FILE_SIZE + 1)
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        message = (
            f"the file is not UTF-8: byte 0x{error.object[error.start]:02X} is invalid "
            "there\nfix: save it as UTF-8"
        )
        raise ShaderError([Diagnostic(path, line, column, message)]) from None
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise ShaderError([Diagnostic(path, 1, 1, message)]) from None
    if len(text) > limits.FILE_SIZE:
        raise too_large(path)
    return File(path, name, text)
