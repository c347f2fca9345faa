"""Today's class for one that a pickle of format 1 names in a module that is gone."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence
from types import MemberDescriptorType
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from ..codecs.layout import StructLayout
from ..codecs.members import Value
from ..codecs.normalized import NormalizedCodec
from ..packages import package_of
from . import lookup

_T = TypeVar("_T")
_State: TypeAlias = tuple[dict[str, object] | None, dict[str, object]]
"""A value's attributes: those in its `__dict__`, and those in its slots."""


def find_class(module: str, name: str) -> type:
    package = package_of(module)
    found = lookup.anywhere(package, module, name)
    is_array = not found and name.rstrip("_").endswith("Array")
    if is_array:
        item = name.rstrip("_").removesuffix("Array")
        found = [s for s in lookup.anywhere(package, module, item) if not s.tail]
    if not found:
        raise AttributeError(f"no current module has the struct {name} of {module}")
    if package and len(found) > 1:
        found = [each for each in found if _old_module(each) == module] or found
    if len({each.signature for each in found}) == 1:
        return found[0].array_class if is_array else found[0].value_class
    return _undecided(module, name, found)


def _old_module(layout: StructLayout) -> str:
    """A shared module states its old name, which holds if the shader is unchanged."""
    package, _, last = (module := layout.value_class.__module__).rpartition(".")
    return f"{package}.{getattr(sys.modules[module], '__format1__', last)}"


def _undecided(module: str, name: str, found: Sequence[StructLayout]) -> type:
    """A class that stands for several structs of a name, until the data tells which."""

    def doubt(candidates: Sequence[StructLayout]) -> str:
        places = ", ".join(each.value_class.__module__ for each in candidates)
        return (
            f"{name}: this old pickle does not tell which struct of that name it "
            f"means, of those in {places}. Set sys.modules[{module!r}] to the module "
            "of the right shader, then load it and dump it again"
        )

    def refuse(candidates: Sequence[StructLayout] = found) -> NoReturn:
        raise ValueError(doubt(candidates))

    def only(candidates: Sequence[StructLayout]) -> Any:
        if len({each.signature for each in candidates}) > 1:
            refuse(candidates)
        return candidates[0].value_class

    def from_items(records: object) -> object:
        fixed = [each for each in found if not each.tail]  # only those form arrays
        if not isinstance(records, np.ndarray) or not fixed:
            refuse()
        candidates = lookup.best(
            fixed,
            lambda each: each.dtype == records.dtype,
            lambda each: _takes_items(each, records),
        )
        return only(candidates).from_items(records)

    def set_state(value: object, state: _State) -> None:
        def filled(layout: StructLayout) -> Value:
            trial = layout.value_class()
            trial.__setstate__(state)
            layout.content(trial)
            return trial

        candidates = lookup.best(
            found,
            lambda each: len(each.members) == len(state[1]) and _succeeds(filled, each),
            lambda each: _succeeds(filled, each),
        )
        trials = {each: filled(each) for each in candidates}
        scores = {each: _likeness(trial) for each, trial in trials.items()}
        top = max(scores.values())
        chosen = only([each for each in candidates if scores[each] == top])
        if len({each.content(trial) for each, trial in trials.items()}) > 1:
            guess = (
                f"By its numbers' types, it was taken for that in {chosen.__module__}"
            )
            warnings.warn(f"{doubt(candidates)}. {guess}", stacklevel=2)
        # Pickle already holds `value`, which can only take a class with the same slots.
        try:
            value.__class__ = chosen
        except TypeError:
            if chosen not in twins:
                twins[chosen] = _twin(chosen, type(value))
            value.__class__ = twins[chosen]
        for attribute in chosen.layout.by_attribute:
            setattr(value, attribute, getattr(trials[chosen.layout], attribute))

    class Unknown:
        def __get__(self, *_: object) -> NoReturn:
            refuse()

    twins: dict[type, type] = {}
    first: type = found[0].value_class
    body = {
        "__module__": module,
        "__slots__": tuple({a: None for each in found for a in each.by_attribute}),
        "__init__": lambda _, /, **members: refuse() if members else None,
        "__setstate__": set_state,
        "from_items": staticmethod(from_items),
        **dict.fromkeys(("layout", "dtype", "pack", "unpack"), Unknown()),
    }
    metaclass: type[type] = type(first)
    return metaclass(name, first.__bases__[:1], body)


def _takes_items(layout: StructLayout, records: object) -> bool:
    cls: Any = layout.value_class  # only a struct of fixed size has `from_items`
    return _succeeds(cls.from_items, records)


def _likeness(value: Value) -> int:
    """How many members have numbers of their own sort, and of their own dtype."""
    score = 0
    for member in value.layout.members:
        codec, part = member.type, getattr(value, member.attribute)
        if not isinstance(codec.leaf, StructLayout):
            dtype = codec.leaf.dtype
            is_float = dtype.kind == "f" or isinstance(codec, NormalizedCodec)
            score += is_float == (np.asarray(part).dtype.kind == "f")
            score += hasattr(part, "dtype") and part.dtype == dtype
    return score


def _twin(plain: type, base: type) -> type:
    """`plain` on the slots of `base`. Its copies and pickles are of `plain` itself."""
    body = {
        name: part
        for name, part in vars(plain).items()
        if not isinstance(part, MemberDescriptorType) and name != "__fixed__"
    }
    body |= {
        "__slots__": (),
        "__class__": property(lambda _: plain),  # for `isinstance`
        "__new__": lambda _, /, **members: plain(**members),
        "_plain_class": plain,
    }
    for name in ("__init__", "__setstate__", "from_items", "pack", "unpack"):
        if hasattr(plain, name):
            body[name] = getattr(plain, name)
    return type(plain)(plain.__name__, (base,), body)


def _succeeds(function: Callable[[_T], object], argument: _T) -> bool:
    try:
        function(argument)
    except (TypeError, ValueError, AttributeError):
        return False
    return True
