"""Functions that check their coordinates, in place of textureLoad and textureStore."""

from __future__ import annotations

from typing import NamedTuple

from ..model import Dimension, SampleType, StorageTextureType, TextureType
from ..wgsl.syntax.hygiene import PREFIX

_RANKS = {Dimension.D1: 1, Dimension.D2: 2, Dimension.D2_ARRAY: 2, Dimension.D3: 3}
_TEXELS = {
    SampleType.FLOAT: "vec4<f32>",
    SampleType.SINT: "vec4<i32>",
    SampleType.UINT: "vec4<u32>",
    SampleType.DEPTH: "f32",
}
_COUNTERS = {
    "layer": "textureNumLayers($texture)",
    "level": "textureNumLevels($texture)",
    "sample": "textureNumSamples($texture)",
}


class Access(NamedTuple):
    """One of the two built-in functions, on one variable or type of texture."""

    builtin: str
    spelling: str
    """The texture's type, as WGSL text."""
    variable: str
    """Empty if the texture is a parameter. naga stores to no texture that is one."""
    rank: int
    indices: tuple[str, ...]
    """What the integers after the coordinates select."""
    texel: str

    @classmethod
    def of(
        cls, builtin: str, texture: object, spelling: str, variable: str
    ) -> Access | None:
        """None if the texture is of a sort that has no check."""
        if isinstance(texture, TextureType):
            indices = ["sample" if texture.multisampled else "level"]
            texel = _TEXELS[texture.sample_type]
        elif isinstance(texture, StorageTextureType):
            indices = []
            texel = _texel_of(texture.format)
        else:
            return None
        if texture.dimension not in _RANKS:
            return None
        if texture.dimension is Dimension.D2_ARRAY:
            indices.insert(0, "layer")
        rank = _RANKS[texture.dimension]
        return cls(builtin, spelling, variable, rank, tuple(indices), texel)

    @property
    def conversions(self) -> list[str]:
        """For the arguments after the texture, as each may be signed or unsigned."""
        coordinates = "i32" if self.rank == 1 else f"vec{self.rank}i"
        return [PREFIX + coordinates] + [f"{PREFIX}i32"] * len(self.indices)

    def format(self, texture: str) -> str:
        """For `str.format`, with the four numbers that were given and their limits."""
        axes = range(self.rank)
        given = "(" + ", ".join(f"{{{axis}}}" for axis in axes) + ")"
        limits = "size " + " x ".join(f"{{{4 + axis}}}" for axis in axes)
        for number, index in enumerate(self.indices, self.rank):
            given += f", {index} {{{number}}}"
            limits += f", {index}s {{{4 + number}}}"
        return f"{self.builtin}({texture}) at {given} is out of bounds ({limits})"

    def define(self, name: str) -> str:
        """The stand-in takes the number of the call first. `$` starts our names."""
        arguments = ["$texture", "$at", *(f"${index}" for index in self.indices)]
        types = [self.spelling, *self.conversions]
        lines = ["var $size = textureDimensions($texture);"]
        if "level" in self.indices and self.rank > 1:
            lines.append(
                "if u32($level) < textureNumLevels($texture) "
                "{ $size = textureDimensions($texture, $level); }"
            )
        unused = 4 - self.rank - len(self.indices)
        given = ", ".join([*arguments[1:], *["0"] * unused])
        counts = [_COUNTERS[index] for index in self.indices]
        if self.rank == 1:  # it has one level, and FXC cannot count that
            counts = ["1"] * len(counts)
        limits = ", ".join(["$size", *counts, *["1"] * unused])
        lines.append(f"$check_texel($site, vec4<i32>({given}), vec4<u32>({limits}));")
        result = ""
        if self.builtin == "textureStore":
            arguments.append("$texel")
            types.append(self.texel)
            lines.append(f"textureStore({', '.join(arguments)});")
        else:
            result = f" -> {self.texel}"
            lines.append(f"return textureLoad({', '.join(arguments)});")
        pairs = list(zip(arguments, types, strict=True))
        if self.variable:
            del pairs[0]
        parameters = ", ".join(f"{argument}: {type_}" for argument, type_ in pairs)
        head = f"fn {name}($site: u32, {parameters}){result} {{"
        text = "\n    ".join([head, *lines]) + "\n}"
        return text.replace("$texture", self.variable or "$texture").replace(
            "$", PREFIX
        )


def _texel_of(format: str) -> str:
    if format == "r64uint":
        return "vec4<u64>"
    if format.endswith("uint"):
        return "vec4<u32>"
    return "vec4<i32>" if format.endswith("sint") else "vec4<f32>"
