"""The type of an override's initializer, which cannot be evaluated before it is set.

An override is a scalar, so shapes do not matter: each function here gives the scalar
or struct that a value is made of. The GPU's compiler checks the rest.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from ...diagnostics import Problem
from ...layout.types import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, F32, I32, U32
from ...model import OverrideConstant, Struct, Type, leaf_of
from ..constants import functions
from ..syntax.tree import Call, Chain, Declaration, Expression, Name, Postfix, Unary
from . import predeclared
from .scope import Scope

_GIVE_BOOL = ("&&", "||", "==", "!=", "<", ">", "<=", ">=")
_FIXED_RESULTS = {
    "all": BOOL,
    "any": BOOL,
    "dot4I8Packed": I32,
    "dot4U8Packed": U32,
    "unpack4xI8": I32,
    "unpack4xU8": U32,
}
# How many of their first arguments have the result's type; for other functions, all.
_DECIDING = {"extractBits": 1, "insertBits": 2, "ldexp": 1, "select": 2}


def infer_constant(scope: Scope, constant: Declaration) -> None:
    """Keep the type of a constant that was not evaluated, for overrides that use it."""
    assert constant.value
    with contextlib.suppress(Problem):
        scope.inferred_leaves[constant.name] = (
            leaf_of(scope.type(constant.type))
            if constant.type
            else leaf_type(scope, constant.value)
        )


def leaf_type(scope: Scope, node: Expression) -> Type:
    if isinstance(node, Name):
        meaning = scope.meanings.get(node.text)
        if isinstance(meaning, OverrideConstant):
            return meaning.type
        if node.text in scope.inferred_leaves:
            return scope.inferred_leaves[node.text]
    elif isinstance(node, Unary):
        return leaf_type(scope, node.operand)
    elif isinstance(node, Chain):
        if any(operator in _GIVE_BOOL for operator in node.operators):
            return BOOL
        return _common(scope, _without_shift_counts(node))
    elif isinstance(node, Call):
        return _result(scope, node)
    elif isinstance(node, Postfix):
        return _part(scope, node)
    return leaf_of(scope.value(node).type)


def _without_shift_counts(chain: Chain) -> list[Expression]:
    operands, in_count = [chain.operands[0]], False
    for operator, operand in zip(chain.operators, chain.operands[1:], strict=True):
        in_count = operator in ("<<", ">>") or (in_count and operator not in "&|^")
        if not in_count:
            operands.append(operand)
    return operands


def _common(scope: Scope, nodes: Sequence[Expression]) -> Type:
    """A concrete type wins over abstract ones, and an abstract float over an int."""
    rank: dict[Type, int] = {ABSTRACT_INT: 0, ABSTRACT_FLOAT: 1}
    leaves = (leaf_type(scope, node) for node in nodes)
    return max(leaves, key=lambda leaf: rank.get(leaf, 2), default=ABSTRACT_INT)


def _result(scope: Scope, call: Call) -> Type:
    callee, name = call.callee, call.callee.text
    is_inferred = name in predeclared.INFERABLE and not callee.template
    if name in scope.declarations or (name in predeclared.NAMES and not is_inferred):
        return leaf_of(scope.type(callee))
    if name == "bitcast" and callee.template:
        return leaf_of(scope.type(callee.template[0]))
    if name in _FIXED_RESULTS:
        return _FIXED_RESULTS[name]
    if name.startswith(("pack", "unpack")):
        return U32 if name.startswith("pack") else F32
    common = _common(scope, call.arguments[: _DECIDING.get(name)])
    takes_integers = name in functions.TAKE_INTEGERS or name.startswith(
        ("vec", "array")
    )
    return ABSTRACT_FLOAT if common is ABSTRACT_INT and not takes_integers else common


def _part(scope: Scope, node: Postfix) -> Type:
    leaf = leaf_type(scope, node.base)
    for step in node.steps:
        if isinstance(leaf, Struct) and isinstance(step, str):
            members = {member.name: member.type for member in leaf.members}
            if step not in members:
                cause = f"{leaf.name} has no member `{step}`"
                raise Problem(node.span, cause, "correct the expression")
            leaf = leaf_of(members[step])
        elif step == "exp":  # of what `frexp` gives
            leaf = I32
    return leaf
