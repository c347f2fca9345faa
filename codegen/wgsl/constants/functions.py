"""The built-in functions that constants may call.

https://www.w3.org/TR/WGSL/#numeric-builtin-functions
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

from ...layout.types import BOOL
from ...model import Category, ConstValue, Scalar, Type, Vector, leaf_of
from .arithmetic import (
    NUMERIC,
    Invalid,
    Unsupported,
    binary,
    componentwise,
    concrete,
    convert_leaves,
    fit,
    parts,
    total,
    transpose,
    unify,
    wrap,
)
from .constructors import access


def _clamp(x: Any, low: Any, high: Any) -> Any:
    if low > high:
        raise Invalid("the low bound of `clamp` is above its high bound")
    return min(max(x, low), high)


def _smoothstep(low: float, high: float, x: float) -> float:
    t: float = _clamp((x - low) / (high - low), 0.0, 1.0)
    return t * t * (3 - 2 * t)


_Table = dict[str, Callable[..., Any]]
_SAME_IN_PYTHON = """
acos acosh asin asinh atan atan2 atanh ceil cos cosh degrees exp exp2 floor log2 pow
radians sin sinh sqrt tan tanh trunc
"""
_ON_FLOATS: _Table = {
    **{name: getattr(math, name) for name in _SAME_IN_PYTHON.split()},
    "fma": lambda a, b, c: a * b + c,
    "fract": lambda x: x - math.floor(x),
    "inverseSqrt": lambda x: 1 / math.sqrt(x),
    "log": lambda x: math.log(x),
    "mix": lambda a, b, t: a * (1 - t) + b * t,
    "round": lambda x: round(x),  # to even, in both languages
    "saturate": lambda x: _clamp(x, 0.0, 1.0),
    "smoothstep": _smoothstep,
    "step": lambda edge, x: edge <= x,
}
_ON_NUMBERS: _Table = {
    "abs": abs,
    "clamp": _clamp,
    "max": lambda a, b: max(a, b),
    "min": lambda a, b: min(a, b),
    "sign": lambda x: (x > 0) - (x < 0),
}
# These see the bits as text, most significant first, and whether the type is signed.
_ON_BITS: dict[str, Callable[[str, bool], int]] = {
    "countLeadingZeros": lambda bits, _: len(bits) - len(bits.lstrip("0")),
    "countOneBits": lambda bits, _: bits.count("1"),
    "countTrailingZeros": lambda bits, _: len(bits) - len(bits.rstrip("0")),
    "firstLeadingBit": lambda bits, signed: len(bits.lstrip(bits[0] if signed else "0"))
    - 1,
    "firstTrailingBit": lambda bits, _: bits[::-1].find("1"),
    "reverseBits": lambda bits, _: int(bits[::-1], 2),
}


def _dot(a: ConstValue, b: ConstValue) -> ConstValue:
    return total(parts(binary("*", a, b)))


def _length(value: ConstValue) -> ConstValue:
    scalar, (value,) = unify([value], Category.FLOAT)
    numbers = value.data if isinstance(value.type, Vector) else [value.data]
    return ConstValue(scalar, fit(scalar, math.hypot(*numbers)))


def _cross(a: ConstValue, b: ConstValue) -> ConstValue:
    _, (a, b) = unify([a, b], Category.FLOAT)
    forward = binary("*", access(a, "yzx"), access(b, "zxy"))
    return binary("-", forward, binary("*", access(a, "zxy"), access(b, "yzx")))


def _select(
    if_false: ConstValue, if_true: ConstValue, condition: ConstValue
) -> ConstValue:
    scalar, choices = unify([if_false, if_true], *Category)
    unify([condition], Category.BOOL)
    return componentwise(lambda f, t, c: t if c else f, [*choices, condition], scalar)


def _flags(value: ConstValue) -> Sequence[bool]:
    unify([value], Category.BOOL)
    return value.data if isinstance(value.type, Vector) else [value.data]


_ON_VALUES: dict[str, Callable[..., ConstValue]] = {
    "all": lambda value: ConstValue(BOOL, all(_flags(value))),
    "any": lambda value: ConstValue(BOOL, any(_flags(value))),
    "cross": _cross,
    "distance": lambda a, b: _length(binary("-", a, b)),
    "dot": _dot,
    "length": _length,
    "normalize": lambda value: binary("/", value, _length(value)),
    "select": _select,
    "transpose": transpose,
}
NAMES = frozenset([*_ON_FLOATS, *_ON_NUMBERS, *_ON_BITS, *_ON_VALUES])
TAKE_INTEGERS = frozenset(
    [*_ON_NUMBERS, *_ON_BITS, "dot", "extractBits", "insertBits", "select"]
)
"""The others make an abstract integer a float. Not all of these are evaluated."""


def _concrete(value: ConstValue, *categories: Category) -> tuple[Scalar, ConstValue]:
    scalar = concrete(unify([value], *categories)[0])
    assert isinstance(scalar, Scalar)
    return scalar, convert_leaves(value, scalar)


def _on_bits(name: str, value: ConstValue) -> ConstValue:
    scalar, value = _concrete(value, Category.INT)
    width, signed = 8 * scalar.size, scalar.signed

    def one(number: int) -> Any:
        bits = format(number % (1 << width), f"0{width}b")
        return wrap(scalar, _ON_BITS[name](bits, signed))

    return componentwise(one, [value], scalar)


def call(name: str, arguments: Sequence[ConstValue]) -> ConstValue:
    try:
        if name in _ON_VALUES:
            return _ON_VALUES[name](*arguments)
        if name in _ON_BITS:
            return _on_bits(name, *arguments)
        function = _ON_FLOATS.get(name) or _ON_NUMBERS[name]
        if not arguments:
            raise TypeError
        categories = NUMERIC if name in _ON_NUMBERS else [Category.FLOAT]
        scalar, values = unify(arguments, *categories)
        return componentwise(lambda *xs: wrap(scalar, function(*xs)), values, scalar)
    except TypeError:
        raise Invalid(f"`{name}` does not take these arguments") from None
    except (ValueError, ArithmeticError):
        raise Invalid(f"`{name}` has no finite result for these arguments") from None


def bitcast(type_: Type, value: ConstValue) -> ConstValue:
    target = leaf_of(type_)
    source, value = _concrete(value, *NUMERIC)
    codes = {"i32": "i", "u32": "I", "f32": "f"}
    if not isinstance(target, Scalar) or not {source.name, target.name} <= codes.keys():
        raise Unsupported("only 32-bit types are bitcast in constants")

    def one(number: Any) -> Any:
        bits = struct.pack(codes[source.name], number)
        return fit(target, struct.unpack(codes[target.name], bits)[0])

    result = componentwise(one, [value], target)
    if result.type is not type_:
        raise Invalid(f"{value.type.name} cannot be bitcast to {type_.name}")
    return result
