"""Follow calls: what a function reaches, and where its variables end up."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from ..syntax.tree import Declaration
from .body import names_used
from .mentions import Argument, Mention, mentions_in

_Node = TypeVar("_Node", bound=Hashable)


def reachable(
    starts: Iterable[_Node], edges: Callable[[_Node], Iterable[_Node]]
) -> set[_Node]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        for node in edges(waiting.pop()):
            if node not in found:
                found.add(node)
                waiting.append(node)
    return found


class Usage:
    """A body is only read when a question needs it, and then only once."""

    def __init__(self, code: str, declarations: Mapping[str, Declaration]) -> None:
        self.code, self.declarations = code, declarations
        self.functions = [d for d in declarations.values() if d.keyword == "fn"]
        self._names: dict[str, set[str]] = {}
        self._mentions: dict[str, list[Mention]] = {}

    def _names_in(self, name: str) -> set[str]:
        if name not in self._names:
            declaration = self.declarations[name]
            names = self.declarations.keys() & declaration.references
            if declaration.keyword == "fn":
                names |= names_used(declaration, self.code, self.declarations)
            self._names[name] = names
        return self._names[name]

    def reached_by(self, function: Declaration) -> list[Declaration]:
        """The function and all that it refers to, at any remove, in source order."""
        names = reachable([function.name], self._names_in)
        return sorted((self.declarations[name] for name in names), key=lambda d: d.span)

    def calls_builtin(self, name: str, within: Iterable[Declaration]) -> bool:
        if name in self.declarations or name not in self.code:
            return False
        functions = (each for each in within if each.keyword == "fn")
        return any(names_used(each, self.code, {name}) for each in functions)

    def needing_only(self, declarations: Iterable[Declaration]) -> list[Declaration]:
        """The functions that reach no variable but those among `declarations`."""
        given = {declaration.name for declaration in declarations}
        users: dict[str, list[str]] = {name: [] for name in self.declarations}
        for function in self.functions:
            for name in self._names_in(function.name):
                users[name].append(function.name)
        variables = {n for n, d in self.declarations.items() if d.keyword == "var"}
        needy = reachable(variables - given, users.__getitem__)
        return [function for function in self.functions if function.name not in needy]

    def _mentions_in(self, function: Declaration) -> list[Mention]:
        if function.name not in self._mentions:
            found = mentions_in(function, self.code, self.declarations)
            self._mentions[function.name] = found
        return self._mentions[function.name]

    def mentions(
        self, variables: Collection[str], within: Iterable[Declaration]
    ) -> Iterator[tuple[str, Mention]]:
        """Each mention of one of `variables` in those functions, with its name."""
        for function in within if variables else ():
            if function.keyword == "fn" and any(
                name in variables for name in self._names_in(function.name)
            ):
                for mention in self._mentions_in(function):
                    if isinstance(mention.root, str) and mention.root in variables:
                        yield mention.root, mention

    def _handed_on(self, argument: Argument) -> Iterator[Argument]:
        callee = self.declarations.get(argument.callee)
        if callee and callee.keyword == "fn":
            for mention in self._mentions_in(callee):
                is_parameter = mention.root == argument.number
                if is_parameter and mention.is_pointer and mention.argument:
                    yield mention.argument

    def builtin_calls(self, mentions: Iterable[Mention]) -> list[Argument]:
        """Where built-in functions get those pointers or textures, in any call."""
        starts = (m.argument for m in mentions if m.argument and m.is_pointer)
        found = reachable(starts, self._handed_on)
        return [each for each in found if each.callee not in self.declarations]

    def passed_to(
        self,
        prefixes: tuple[str, ...],
        variables: Collection[str],
        within: Iterable[Declaration],
    ) -> dict[str, list[Argument]]:
        """Those of `variables` that reach a built-in function so named, and where."""
        by_name: dict[str, list[Mention]] = {}
        if variables and any(prefix in self.code for prefix in prefixes):
            for name, mention in self.mentions(variables, within):
                by_name.setdefault(name, []).append(mention)
        found = {
            name: [a for a in self.builtin_calls(each) if a.callee.startswith(prefixes)]
            for name, each in by_name.items()
        }
        return {name: calls for name, calls in found.items() if calls}
