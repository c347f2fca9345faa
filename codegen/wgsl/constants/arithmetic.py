"""WGSL's arithmetic on constants, which is not Python's.

https://www.w3.org/TR/WGSL/#arithmetic-expr
"""

from __future__ import annotations

import functools
import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from ...layout import types
from ...layout.types import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, F16, F32, I32, U32
from ...model import (
    Array,
    Category,
    ConstValue,
    Indexable,
    Matrix,
    Scalar,
    Type,
    Vector,
    leaf_of,
)


class Invalid(Exception):
    """WGSL forbids the operation. The caller knows where it was written."""


class Unsupported(Invalid):
    """It may be valid WGSL, but the generator does not evaluate it."""


NUMERIC = (Category.INT, Category.FLOAT)
_BY_SUFFIX = {s.suffix: s for s in types.SCALARS.values() if s.suffix}
_COMPARISONS = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_PLAIN = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def integer_range(scalar: Scalar) -> tuple[int, int]:
    span = 1 << 8 * scalar.size
    return (-span // 2, span // 2 - 1) if scalar.signed else (0, span - 1)


def _round_to_odd(double: float, exact: Any) -> float:
    """The neighbour of `exact` whose last bit is set, given the nearest `double`.

    The nearest could be a tie between two narrower floats, though `exact` is none.
    """
    if struct.pack("<d", double)[0] & 1:
        return double
    return math.nextafter(double, math.inf if exact > double else -math.inf)


def fit(scalar: Scalar, number: Any) -> Any:
    """`number` as a value of `scalar`: a float is rounded; too large is an error."""
    if scalar.category is Category.BOOL:
        return bool(number)
    if scalar.category is Category.INT:
        low, high = integer_range(scalar)
        if not low <= number <= high:
            raise Invalid(f"{number} does not fit in {scalar.name}")
        return int(number)
    code = {2: "<e", 4: "<f", 8: "<d"}[scalar.size]
    try:
        if math.isfinite(number):
            double = float(number)
            if scalar.size < 8 and double != number:
                double = _round_to_odd(double, number)
            return struct.unpack(code, struct.pack(code, double))[0]
    except OverflowError:
        pass
    raise Invalid(f"the value is too large for {scalar.name}")


def wrap(scalar: Scalar, number: Any) -> Any:
    """`fit`, except that concrete integers wrap around."""
    if scalar.category is not Category.INT or scalar is ABSTRACT_INT:
        return fit(scalar, number)
    low, high = integer_range(scalar)
    return (number - low) % (high - low + 1) + low


def _exact(digits: str) -> Any:
    """The number that a float literal spells, without any rounding."""
    from decimal import Decimal

    if not digits.startswith("0x"):
        return Decimal(digits)
    from fractions import Fraction

    mantissa, _, exponent = digits[2:].partition("p")
    whole, _, fraction = mantissa.partition(".")
    power = int(Decimal(exponent or 0)) - 4 * len(fraction)
    return int(whole + fraction, 16) * Fraction(2) ** power


def literal(text: str) -> ConstValue:
    if text in ("true", "false"):
        return ConstValue(BOOL, text == "true")
    text = text.lower()
    is_hex = text.startswith("0x")
    # In hex, `f` is a digit unless an exponent came before.
    digits = text.rstrip("liu" if is_hex and "p" not in text else "liufh")
    suffix = text[len(digits) :]
    is_float = "." in digits or ("p" if is_hex else "e") in digits
    scalar = ABSTRACT_FLOAT if is_float else ABSTRACT_INT
    scalar = _BY_SUFFIX[suffix] if suffix else scalar
    try:
        if scalar.category is Category.FLOAT:
            number = float.fromhex(digits) if is_hex else float(digits)
            if scalar.size < 8 and 0 < number < math.inf:
                number = _exact(digits)
            return ConstValue(scalar, fit(scalar, number))
        if len(digits.removeprefix("0x").lstrip("0")) <= 20:
            return ConstValue(scalar, fit(scalar, int(digits, 0)))
    except OverflowError:
        pass
    raise Invalid(f"the number is too large for {scalar.name}")


def with_leaf(type_: Type, scalar: Scalar) -> Type:
    if isinstance(type_, Vector):
        return types.vector(scalar, type_.count)
    if isinstance(type_, Matrix):
        return types.matrix(scalar, type_.count, type_.element.count)
    if isinstance(type_, Array):
        return types.array(with_leaf(type_.element, scalar), type_.count)
    return scalar


def map_leaves(function: Callable[[Any], Any], data: Any) -> Any:
    if isinstance(data, tuple):
        return tuple(map_leaves(function, part) for part in data)
    return function(data)


def _converts(source: Type, target: Type) -> bool:
    """https://www.w3.org/TR/WGSL/#conversion-rank"""
    if source is target or not isinstance(target, Scalar):
        return source is target
    if source is ABSTRACT_FLOAT:
        return target.category is Category.FLOAT
    return source is ABSTRACT_INT and target is not BOOL


def convert(value: ConstValue, target: Type) -> ConstValue:
    """The automatic conversion of abstract numbers."""
    source, goal = leaf_of(value.type), leaf_of(target)
    if source is goal and value.type.name == target.name:
        return value
    if not (
        isinstance(goal, Scalar)
        and _converts(source, goal)
        and with_leaf(value.type, goal).name == target.name
    ):
        raise Invalid(f"expected {target.name}, found {value.type.name}")
    return ConstValue(target, map_leaves(functools.partial(fit, goal), value.data))


def convert_leaves(value: ConstValue, scalar: Scalar) -> ConstValue:
    return convert(value, with_leaf(value.type, scalar))


def common_leaf(values: Sequence[ConstValue]) -> Type:
    leaves = list(dict.fromkeys(leaf_of(value.type) for value in values))
    for candidate in leaves:
        if all(_converts(other, candidate) for other in leaves):
            return candidate
    raise Invalid(f"{' and '.join(type_.name for type_ in leaves)} do not mix")


def unify(
    values: Sequence[ConstValue], *categories: Category
) -> tuple[Scalar, list[ConstValue]]:
    """Bring operands to one scalar type, which must be of one of `categories`."""
    scalar = common_leaf(values)
    if scalar is ABSTRACT_INT and Category.INT not in categories:
        scalar = ABSTRACT_FLOAT
    if not isinstance(scalar, Scalar) or scalar.category not in categories:
        raise Invalid(
            f"expected {' or '.join(categories)} operands, found {values[0].type.name}"
        )
    return scalar, [convert_leaves(value, scalar) for value in values]


def concrete(scalar: Type) -> Type:
    return (
        I32 if scalar is ABSTRACT_INT else F32 if scalar is ABSTRACT_FLOAT else scalar
    )


def componentwise(
    function: Callable[..., Any], values: Sequence[ConstValue], result: Scalar
) -> ConstValue:
    """Apply to scalars, or to vectors of one size, with any scalar repeated."""
    if not all(isinstance(value.type, Scalar | Vector) for value in values):
        raise Invalid("expected scalars or vectors")
    counts = {value.type.count for value in values if isinstance(value.type, Vector)}
    if not counts:
        return ConstValue(result, function(*(value.data for value in values)))
    if len(counts) > 1:
        raise Invalid("the vectors differ in size")
    count = counts.pop()
    rows = [v.data if isinstance(v.type, Vector) else (v.data,) * count for v in values]
    return ConstValue(types.vector(result, count), tuple(map(function, *rows)))


def unary(symbol: str, value: ConstValue) -> ConstValue:
    if symbol == "!":
        return componentwise(operator.not_, unify([value], Category.BOOL)[1], BOOL)
    if symbol not in "-~":
        raise Invalid(f"`{symbol}` cannot be part of a constant")
    scalar, values = unify([value], *(NUMERIC if symbol == "-" else [Category.INT]))
    if symbol == "-" and not scalar.signed:
        raise Invalid(f"{scalar.name} cannot be negated")
    function = operator.neg if symbol == "-" else operator.invert
    return componentwise(lambda x: wrap(scalar, function(x)), values, scalar)


def binary(symbol: str, left: ConstValue, right: ConstValue) -> ConstValue:
    if symbol in ("<<", ">>"):
        return _shift(symbol, left, right)
    if symbol in _COMPARISONS:
        categories = tuple(Category) if symbol in ("==", "!=") else NUMERIC
        return componentwise(
            _COMPARISONS[symbol], unify([left, right], *categories)[1], BOOL
        )
    if symbol in _BITWISE:
        scalar, values = unify([left, right], Category.INT, Category.BOOL)
        return componentwise(_BITWISE[symbol], values, scalar)
    scalar, values = unify([left, right], *NUMERIC)
    if any(isinstance(value.type, Matrix) for value in values):
        return _matrix_operation(symbol, *values)
    if symbol in _PLAIN:
        return componentwise(
            lambda a, b: wrap(scalar, _PLAIN[symbol](a, b)), values, scalar
        )
    return componentwise(functools.partial(_divide, symbol, scalar), values, scalar)


def _divide(symbol: str, scalar: Scalar, a: Any, b: Any) -> Any:
    """The quotient truncates towards zero, and the remainder has the sign of `a`."""
    if b == 0:
        raise Invalid("division by zero")
    if scalar.category is Category.FLOAT:
        return fit(scalar, a / b if symbol == "/" else math.fmod(a, b))
    quotient = fit(scalar, abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1))
    return quotient if symbol == "/" else a - quotient * b


def _shift(symbol: str, left: ConstValue, right: ConstValue) -> ConstValue:
    scalar, _ = unify([left], Category.INT)

    def shift(number: int, by: int) -> Any:
        bits = 8 * scalar.size
        if by >= bits and not (
            scalar is ABSTRACT_INT and (symbol == ">>" or not number)
        ):
            raise Invalid(f"cannot shift {scalar.name} by {by} bits")
        return fit(scalar, number << min(by, bits) if symbol == "<<" else number >> by)

    return componentwise(shift, [left, convert_leaves(right, U32)], scalar)


def parts(value: ConstValue) -> list[ConstValue]:
    """A vector's components, a matrix's columns or an array's elements."""
    if not isinstance(value.type, Indexable):
        raise Invalid(f"{value.type.name} has no components")
    return [ConstValue(value.type.element, data) for data in value.data]


def total(values: Sequence[ConstValue]) -> ConstValue:
    return functools.reduce(functools.partial(binary, "+"), values)


def from_columns(columns: Sequence[ConstValue]) -> ConstValue:
    column = columns[0].type
    assert isinstance(column, Vector)
    type_ = types.matrix(column.element, len(columns), column.count)
    return ConstValue(type_, tuple(value.data for value in columns))


def transpose(value: ConstValue) -> ConstValue:
    if not isinstance(value.type, Matrix):
        raise Invalid(f"expected a matrix, found {value.type.name}")
    row = types.vector(value.type.element.element, value.type.count)
    return from_columns(
        [ConstValue(row, data) for data in zip(*value.data, strict=True)]
    )


def _matrix_operation(symbol: str, left: ConstValue, right: ConstValue) -> ConstValue:
    a, b = left.type, right.type
    if symbol in "+-" and a is b:
        pairs = zip(parts(left), parts(right), strict=True)
        return from_columns([binary(symbol, x, y) for x, y in pairs])
    if symbol == "*":
        if isinstance(a, Matrix) and isinstance(b, Vector) and a.count == b.count:
            pairs = zip(parts(left), parts(right), strict=True)
            return total([binary("*", column, factor) for column, factor in pairs])
        if isinstance(a, Vector):
            return binary("*", transpose(right), left)
        if isinstance(b, Matrix):
            return from_columns([binary("*", left, column) for column in parts(right)])
        if isinstance(b, Scalar):
            return binary("*", right, left)
    raise Invalid(f"there is no {a.name} {symbol} {b.name}")


def cast(value: ConstValue, scalar: Scalar) -> ConstValue:
    """An explicit conversion. https://www.w3.org/TR/WGSL/#floating-point-conversion"""
    source = leaf_of(value.type)
    if not isinstance(source, Scalar):
        raise Invalid(f"{value.type.name} cannot be converted to {scalar.name}")

    def one(number: Any) -> Any:
        if scalar.category is not Category.INT or source is ABSTRACT_INT:
            return fit(scalar, number)
        if source.category is not Category.FLOAT:
            return wrap(scalar, int(number))
        low, high = integer_range(scalar)
        # The clamp stops at the largest integer that the float type can hold.
        precision = {F16: 11, F32: 24}.get(source, 53)
        spare = max(0, high.bit_length() - precision)
        return max(low, min(math.trunc(number), high >> spare << spare))

    return ConstValue(with_leaf(value.type, scalar), map_leaves(one, value.data))
