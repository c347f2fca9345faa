"""Load a shader with its model, and let the GPU judge its layouts."""

from codegen.builder.compiler import Compiler
from codegen.builder.loading import load_compiled
from codegen.builder.project import Project
from codegen.model import under_uniforms
from codegen.options import Options
from codegen.verify.probe import probe


def load(source):
    project = Project(Options(), source)
    return load_compiled(project, Compiler(project, {}).compile_all())[0]


def mismatches(device, source):
    model, module = load(source)
    uniforms = under_uniforms(model)
    return [
        (struct.name, *mismatch)
        for struct in model.structs
        if not struct.packed
        for mismatch in probe(
            device, source, struct, module.STRUCTS[struct.name], struct in uniforms
        )
    ]
