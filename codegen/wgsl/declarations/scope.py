"""The names of a module, and what types and const-expressions mean among them."""

from __future__ import annotations

from collections.abc import Sequence

from ... import limits
from ...diagnostics import Problem, quote, suggest
from ...layout import types
from ...model import (
    Atomic,
    Category,
    ConstValue,
    OverrideConstant,
    Scalar,
    Type,
    leaf_of,
)
from ..constants import arithmetic, constructors, functions
from ..constants.arithmetic import Invalid, Unsupported
from ..syntax.tree import (
    Call,
    Chain,
    Declaration,
    Expression,
    Literal,
    Name,
    Postfix,
    Unary,
)
from . import predeclared

# naga's precedence. It also accepts mixed operators that WGSL requires brackets for.
_LEVELS = ("|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}
_FROM_OTHER_LANGUAGES = {
    "float": "f32",
    "int": "i32",
    "uint": "u32",
    "half": "f16",
    **{f"float{n}": f"vec{n}f" for n in (2, 3, 4)},
    **{f"{k}vec{n}": f"vec{n}{k}" for n in (2, 3, 4) for k in "iu"},
    **{
        name: f"mat{n}x{n}f" for n in (2, 3, 4) for name in (f"mat{n}", f"float{n}x{n}")
    },
}


class Silent(Problem):
    """A consequence of an error that has been reported."""


class NotEvaluated(Problem):
    """The expression may be valid, but the generator cannot work out its value."""


class UsesOverride(Problem):
    """The value is only known once a pipeline is created."""


class Scope:
    def __init__(self, declarations: dict[str, Declaration], has_f16: bool) -> None:
        self.declarations = declarations
        self.meanings: dict[str, Type | ConstValue | OverrideConstant | Problem] = {}
        """Filled in dependency order. A Problem is raised again at each use."""
        self.inferred_leaves: dict[str, Type] = {}
        """What each constant that could not be evaluated is made of."""
        self.broken: set[str] = set()
        self.atomic_scalars: set[Scalar] = set()
        """Of every atomic type that was resolved."""
        self._has_f16 = has_f16
        self._suggestions_left = limits.ERRORS  # each compares against every name

    def _lookup(self, name: Name) -> Type | ConstValue | OverrideConstant | None:
        meaning = self.meanings.get(name.text)
        if isinstance(meaning, Problem):
            raise meaning.with_traceback(None)
        if meaning is not None and name.template:
            cause = f"`{name.text}` takes no template list"
            raise Problem(name.span, cause, "remove the `<...>`")
        return meaning

    def _misused(self, name: Name, wanted: str) -> Problem:
        if declaration := self.declarations.get(name.text):
            return Problem(
                name.span,
                f"{quote(name.text)} is not {wanted}, but `{declaration.keyword}`",
                f"write {wanted} here",
                see=("it is declared at", declaration.span),
            )
        if name.text in self.broken:
            return Silent(name.span, f"{quote(name.text)} has an error")
        is_type = wanted == "a type"
        known = [*self.declarations, *(predeclared.NAMES if is_type else ())]
        fix = "declare it, or import the file that does"
        if not is_type:
            fix = f"declare it, import it, or give it with -D {name.text[:80]}=VALUE"
        if is_type and name.text in _FROM_OTHER_LANGUAGES:
            fix = f"did you mean `{_FROM_OTHER_LANGUAGES[name.text]}`?"
        elif self._suggestions_left:
            self._suggestions_left -= 1
            if guess := suggest(name.text, sorted(known), ""):
                fix = guess if is_type else f"{guess} Or {fix}"
        noun = "type" if is_type else "constant"
        return Problem(name.span, f"unknown {noun} {quote(name.text)}", fix)

    def _require_f16(self, type_: Type, node: Expression) -> None:
        if not self._has_f16 and leaf_of(type_) is types.F16:
            fix = "add `enable f16;` at the top of the file"
            raise Problem(node.span, "f16 is not enabled", fix)

    def type(self, node: Expression) -> Type:
        if not isinstance(node, Name):
            raise Problem(node.span, "expected a type", "write one such as `f32`")
        meaning = self._lookup(node)
        if isinstance(meaning, Type):
            return meaning
        if node.text in self.declarations or node.text not in predeclared.NAMES:
            raise self._misused(node, "a type")
        type_ = predeclared.resolve(node, self)
        self._require_f16(type_, node)
        if isinstance(type_, Atomic):
            self.atomic_scalars.add(type_.scalar)
        return type_

    def integer(self, node: Expression, what: str, least: int) -> int:
        type_, number = self.value(node)
        if not isinstance(type_, Scalar) or type_.category is not Category.INT:
            cause = f"{what} must be an integer, not {type_.name}"
            raise Problem(node.span, cause, "convert it with `u32(...)`")
        if number < least:
            cause = f"{what} must be at least {least}, but is {number}"
            raise Problem(node.span, cause, f"use {least} or more")
        return int(number)

    def value(self, node: Expression, type_: Type | None = None) -> ConstValue:
        """The value of a const-expression, converted to `type_` if given."""
        try:
            value = self._evaluate(node)
            return value if type_ is None else arithmetic.convert(value, type_)
        except Unsupported as reason:
            cause = f"cannot evaluate this: {reason}"
            raise NotEvaluated(
                node.span, cause, "write the value as a number"
            ) from None
        except Invalid as reason:
            raise Problem(node.span, str(reason), "correct the expression") from None

    def _evaluate(self, node: Expression) -> ConstValue:
        if isinstance(node, Literal):
            value = arithmetic.literal(node.text)
            self._require_f16(value.type, node)
        elif isinstance(node, Name):
            value = self._named(node)
        elif isinstance(node, Call):
            value = self._call(node.callee, [self.value(a) for a in node.arguments])
        elif isinstance(node, Unary):
            value = self.value(node.operand)
            for symbol in reversed(node.operators):
                value = arithmetic.unary(symbol, value)
        elif isinstance(node, Postfix):
            value = self.value(node.base)
            for step in node.steps:
                if isinstance(step, str):
                    value = constructors.access(value, step)
                else:
                    value = constructors.index(value, self.value(step))
        else:
            value = self._chain(node)
        return value

    def _named(self, name: Name) -> ConstValue:
        meaning = self._lookup(name)
        if isinstance(meaning, ConstValue):
            return meaning
        if not isinstance(meaning, OverrideConstant):
            raise self._misused(name, "a constant")
        raise UsesOverride(
            name.span,
            f"`{name.text}` is an override, unknown until a pipeline is created",
            "make it a `const`, or use a runtime-sized array",
        )

    def _call(self, callee: Name, arguments: Sequence[ConstValue]) -> ConstValue:
        text = callee.text
        if declaration := self.declarations.get(text):
            if declaration.keyword == "fn":
                raise Invalid(f"a constant cannot call the function `{text}`")
        elif text in functions.NAMES:
            return functions.call(text, arguments)
        elif text == "bitcast" and len(callee.template) == len(arguments) == 1:
            return functions.bitcast(self.type(callee.template[0]), arguments[0])
        elif text in predeclared.INFERABLE and not callee.template:
            return constructors.construct_inferred(text, arguments)
        elif text not in predeclared.NAMES:
            raise Unsupported(
                f"{quote(text)} is not a function that the generator knows"
            )
        return constructors.construct(self.type(callee), arguments)

    def _chain(self, node: Chain) -> ConstValue:
        """`&&` binds tighter than `||`, and neither evaluates more than it must."""
        operators = node.operators
        ends = [i for i, symbol in enumerate(operators) if symbol in ("&&", "||")]
        if not ends:
            return self._arithmetic(node.operands, operators)
        start, holds = 0, True
        for end in [*ends, len(operators)]:
            if holds:
                term = self._arithmetic(
                    node.operands[start : end + 1], operators[start:end]
                )
                holds = arithmetic.convert(term, types.BOOL).data
            if end < len(operators) and operators[end] == "||":
                if holds:
                    break
                holds = True
            start = end + 1
        return ConstValue(types.BOOL, holds)

    def _arithmetic(
        self, operands: Sequence[Expression], operators: Sequence[str]
    ) -> ConstValue:
        values = [self.value(operands[0])]
        waiting: list[str] = []
        for index, symbol in enumerate([*operators, ""], 1):
            while waiting and _PRECEDENCE[waiting[-1]] >= _PRECEDENCE.get(symbol, -1):
                right = values.pop()
                values[-1] = arithmetic.binary(waiting.pop(), values[-1], right)
            if symbol:
                waiting.append(symbol)
                values.append(self.value(operands[index]))
        return values[0]
