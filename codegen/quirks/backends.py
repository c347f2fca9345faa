"""Which of wgpu's backends would misread a variable."""

from __future__ import annotations

from ..model import AddressSpace, Opaque, Variable
from . import d3d12, metal
from .opengl import OpenGL


def misreadings(variable: Variable) -> dict[str, str]:
    """The reason and the edit, by wgpu's name for each backend that would."""
    type_ = variable.type
    space = variable.space
    if isinstance(type_, Opaque):
        return {}
    faults = {"Metal": metal.fault(type_)}
    if space is not AddressSpace.STORAGE:
        faults["D3D12"] = d3d12.fault(type_)
    if space is not AddressSpace.IMMEDIATE:
        faults["OpenGL"] = OpenGL().fault(type_, space is AddressSpace.UNIFORM)
    return {backend: fault for backend, fault in sorted(faults.items()) if fault}
