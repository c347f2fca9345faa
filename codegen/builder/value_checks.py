"""Refuse a `-D` value that is no expression, or that no shader uses."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..diagnostics import File, UsageError, quote, suggest
from ..options import Options, Rule, values_of

# These are accepted without loading the parser.
_PLAIN_VALUE = r"-?(?:0|[1-9][0-9]*)(?:[iuf]|\.[0-9]+f?)?|true|false|[fiu]32"


class Consumer(NamedTuple):
    """A target, as far as it could use a value."""

    rules: Sequence[Rule]
    files: Sequence[File]
    """Also those that it would import with other flags."""
    fields: frozenset[str]


def require_expressions(options: Options) -> None:
    for each in (options.common, *(rule.options for rule in options.rules)):
        for name, value in values_of(each.define).items():
            if re.fullmatch(_PLAIN_VALUE, value):
                continue
            from ..wgsl.sources.values import is_expression

            if not is_expression(value):
                cause = f"the value of {name} is not a single WGSL expression"
                raise UsageError(f"{cause}: {quote(value)}")


def require_values_used(options: Options, consumers: Sequence[Consumer]) -> None:
    spare = options.stored_values or ()
    common = {n: given for n, given in options.common.define.items() if n not in spare}
    _require_used(values_of(common), consumers, "no input")
    for rule in options.rules if options.stored_values is None else ():
        if its_own := [each for each in consumers if rule in each.rules]:
            _require_used(values_of(rule.options.define), its_own, f"nothing in {rule}")


def _require_used(
    values: dict[str, str], consumers: Sequence[Consumer], subject: str
) -> None:
    if not values:
        return
    from ..wgsl.sources.free_names import refers_to

    texts = {file.text for each in consumers for file in each.files}
    fields = {name for each in consumers for name in each.fields}
    for name in values:
        others = (value for other, value in values.items() if other != name)
        if name in fields or any(refers_to(text, name) for text in (*texts, *others)):
            continue
        words = {word for text in texts for word in re.findall(r"[^\W\d]\w*", text)}
        fix = suggest(name, sorted(words | fields), "remove it")
        if name in words:
            fix = "a comment, a member or a name local to a function takes no value"
        raise UsageError(f"{name} is given a value, but {subject} uses it; {fix}")
