"""Where wgpu's Metal backend would misread a buffer without a word.

naga declares each struct to Metal with its padding spelt out. There a `vec3` takes the
room of four components. naga packs one of 16 or 32-bit numbers that the next member
follows at once, but no other.
"""

from __future__ import annotations

import itertools

from ..model import Type, Vector, structs_in


def fault(type_: Type) -> str:
    """Why that backend would misread a variable of this type, and the edit to make."""
    for struct in structs_in(type_):
        for member, following in itertools.pairwise(struct.members):
            vector = member.type
            if not (isinstance(vector, Vector) and vector.count == 3):
                continue
            room = following.offset - member.offset
            needed = 4 * vector.element.size
            is_packed = room == vector.size and vector.element.size <= 4
            if room < needed and not is_packed:
                mended = member._replace(size_attribute=needed)
                return (
                    f"it puts {struct.title}.{following.name} at "
                    f"{member.offset + needed}, not {following.offset}; "
                    f"write `{mended.wgsl}`"
                )
    return ""
