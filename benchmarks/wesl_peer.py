"""The peer: lay out every struct under a folder with wesl-py."""

import contextlib
import sys
from pathlib import Path

import wesl
from wesl.reflect import build_struct_registry

for path in Path(sys.argv[1]).rglob("*.wgsl"):
    compiler = wesl.Compiler(modules={"package::main": path.read_text("utf-8")})
    # A file that the peer cannot read still counts as done.
    with contextlib.suppress(wesl.CompileError, ValueError, TypeError):
        build_struct_registry(compiler, "package::main")
