"""Run the user's `preprocess` function on a shader's text."""

from __future__ import annotations

import functools
import os
import sys
from types import ModuleType

from ... import limits
from ...diagnostics import Diagnostic, File, UsageError, suggest
from ...options import Preprocess
from ...runtime.errors import ShaderError
from .files import as_read, read_file, too_large
from .helpers import Helpers
from .tracing import trace

_MODULE = "_wgsl_codegen_preprocess"


def load_function(path: str, name: str, watched: set[str]) -> Preprocess:
    """Run the file as a module. It can import from its folder and the current one.

    `watched` gets the paths of the user's modules that it imports.
    """
    if not os.path.isfile(path):
        raise UsageError(f"the preprocess file {path} does not exist")
    text = read_file(path, path).text
    module = sys.modules[_MODULE] = ModuleType(_MODULE)  # dataclasses look it up there
    module.__file__ = os.path.abspath(path)
    helpers = Helpers((os.path.dirname(module.__file__), os.getcwd()), watched)
    try:
        code = compile(text, module.__file__, "exec", dont_inherit=True)
        helpers.call(exec, code, vars(module))
    except (Exception, SystemExit) as error:
        raise _failure(path, "running this preprocess file", error) from error
    function: Preprocess | None = getattr(module, name, None)
    if not callable(function):
        fix = suggest(name, vars(module), f"write `def {name}(text, path):` there")
        raise UsageError(f"{path} has no function `{name}`; {fix}")
    return functools.partial(helpers.call, function)


def preprocessed(file: File, function: Preprocess) -> File:
    try:
        result = function(file.text, file.path)
    except (Exception, SystemExit) as error:
        raise _failure(file.path, "preprocess", error) from error
    if not isinstance(result, str):
        message = (
            f"preprocess returned {type(result).__name__}, not str\n"
            "fix: return the shader's text, changed or not"
        )
        raise ShaderError([Diagnostic(file.path, 1, 1, message)])
    if len(result) > limits.FILE_SIZE:
        raise too_large(file.path)
    if (text := as_read(result)) == file.text:
        return file
    return file.derive(text, lambda: trace(text, file, (0, len(file.text))))


def _failure(path: str, action: str, error: BaseException) -> ShaderError:
    import traceback

    frames = error.__traceback__
    ours = (__file__, Helpers.call.__code__.co_filename)
    while frames and frames.tb_frame.f_code.co_filename in ours:
        frames = frames.tb_next
    shown = "".join(traceback.format_exception(type(error), error, frames))
    message = f"{action} raised {type(error).__name__}\n{shown.rstrip()}"
    return ShaderError([Diagnostic(path, 1, 1, message)])
