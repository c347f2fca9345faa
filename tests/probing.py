"""Load a shader with its model, and let the GPU judge its layouts."""

from codegen.builder.memory import load_project
from codegen.builder.project import Project
from codegen.config import Options
from codegen.model import under_uniforms
from codegen.verify.probe import probe


def load(source):
    return load_project(Project(Options(), source))[0]


def mismatches(device, source):
    model, module = load(source)
    uniforms = under_uniforms(model)
    return [
        (kind.name, *mismatch)
        for kind in model.structs
        if not kind.packed
        for mismatch in probe(
            device, source, kind, module.STRUCTS[kind.name], kind in uniforms
        )
    ]
