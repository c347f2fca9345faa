"""The command line."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from . import console
from .builder.incremental import build
from .builder.project import Project
from .config import black_settings, configured
from .diagnostics import UsageError
from .options import Options, ShaderOptions, parse_options
from .runtime.errors import ShaderError
from .runtime.packages import VERSION

if TYPE_CHECKING:
    from .builder.compiler import Compiled


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="wgsl-codegen",
        usage="%(prog)s [INPUT ...] [-o DIR] [options]",
        description="Generate typed Python bindings from WGSL shaders.",
        epilog="[tool.wgsl-codegen] in pyproject.toml can hold the inputs, the output "
        "and the options from --include to --standalone. Exit "
        "status: 1 for a shader error or stale output, 2 for wrong usage.",
        allow_abbrev=False,
        # Asking the terminal for its width would import shutil on every build.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="shader files, folders to search, or Python files with shader strings",
    )
    add("-o", "--output", metavar="DIR", help="the package to write")
    for flags, metavar, purpose in (
        (
            ("-I", "--include"),
            "[NAME=]DIR",
            "look here for imports, or those from NAME",
        ),
        (("-D", "--define"), "NAME[=VALUE]", "set a flag, or the value of a constant"),
        (("--prelude",), "FILE", "put this file before every shader"),
        (("--exclude",), "PATTERN", "give these inputs no module"),
    ):
        add(*flags, metavar=metavar, action="append", default=[], help=purpose)
    add(
        "--preprocess",
        metavar="FILE:FUNCTION",
        help="pass each shader's text through FUNCTION(text, path)",
    )
    add(
        "--types-only",
        action="store_const",
        const=True,
        help="generate no GPU classes",
    )
    add(
        "--debug",
        action="store_const",
        const=True,
        help="make run() check indices, find NaNs and print",
    )
    add(
        "--standalone",
        action="store_const",
        const=True,
        help="copy the runtime into the output, which then needs only numpy",
    )
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--check", action="store_true", help="write nothing; fail if out of date")
    mode("--watch", action="store_true", help="build again whenever a shader changes")
    add(
        "--explain",
        action="store_true",
        help="print layouts, bindings and entry points",
    )
    add("--html", metavar="FILE", help="draw the layouts on one web page")
    add(
        "--verify",
        action="store_true",
        help="confirm every offset on this machine's GPU",
    )
    add("--version", action="version", version=f"%(prog)s {VERSION}")
    return parser


def _options(arguments: argparse.Namespace, reports: bool) -> Options:
    """Inputs and output replace those of pyproject.toml; the lists add to its own."""
    stored = configured()
    only_reports = reports and not (arguments.check or arguments.watch)
    keys = ("inputs", "output", "standalone", "exclude", *ShaderOptions._fields)
    given = parse_options({key: getattr(arguments, key) for key in keys})
    options = Options(
        given.inputs or stored.inputs,
        # Building other inputs into the stored output would prune all its modules.
        given.output or ("" if only_reports or given.inputs else stored.output),
        (*stored.exclude, *given.exclude),
        stored.common.updated(given.common),
        stored.rules,
        given.standalone or stored.standalone,
    )
    # Without stored inputs, only a build is sure to name all of the project's shaders.
    is_whole = (
        _places(options.inputs) == _places(stored.inputs)
        if stored.inputs
        else bool(options.output)
    )
    if not is_whole:
        names = stored.common.define.keys() - given.common.define.keys()
        options = options._replace(stored_values=frozenset(names))
    if not options.inputs:
        raise UsageError("no input: name shaders, or set inputs in [tool.wgsl-codegen]")
    if not (options.output or only_reports):
        raise UsageError("no output: pass -o DIR")
    if reports and arguments.watch:
        raise UsageError("--watch does not combine with --explain, --html or --verify")
    return options


def _places(paths: Iterable[str]) -> set[str]:
    return set(map(os.path.abspath, paths))


def _run(arguments: argparse.Namespace) -> int:
    reports = bool(arguments.explain or arguments.html or arguments.verify)
    options = _options(arguments, reports)
    if arguments.watch:
        from .watch import watch

        return watch(lambda: _options(arguments, reports))
    if arguments.html:
        from .explain.page import require_replaceable

        require_replaceable(arguments.html)
    project = Project(options)
    return _report(project, arguments) if reports else _build(project, arguments.check)


def _build(
    project: Project, check: bool, ready: Mapping[str, Compiled] | None = None
) -> int:
    gc.disable()  # a build makes few cycles, and looking for them takes a tenth of it
    try:
        progress = console.progress()
        report = build(
            project, check=check, may_fork=True, progress=progress, ready=ready
        )
    finally:
        gc.freeze()  # or Python would scan every object again as it exits
        gc.enable()
    print(console.summary(report, project.options.output, check))
    return int(check and bool(report.changes))


def _report(project: Project, arguments: argparse.Namespace) -> int:
    from .builder.compiler import Compiler
    from .builder.loading import load_compiled

    output = project.options.output
    black = black_settings(output) if output else {}
    compiled = Compiler(project, black).compile_all()
    status = _build(project, arguments.check, compiled) if output else 0
    loaded = load_compiled(project, compiled)
    if arguments.explain:
        from .explain.text import explain

        print(explain(loaded, console.has_colour(sys.stdout)))
    if arguments.html:
        from .explain.page import write_page

        write_page(loaded, arguments.html)
        print(f"wrote {arguments.html}")
    if arguments.verify:
        from .verify.report import verify

        status |= verify(loaded)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_intermixed_args(argv)
    try:
        return _run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ShaderError, UsageError, OSError) as error:
        console.show_error(error)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
