"""Refuse a command that uses one resource in two ways that do not go together.

wgpu finds most of these only when an encoder is finished, and two writers not at all.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ..device.resources import Mode, Use


def require_no_conflict(uses: Iterable[Use]) -> None:
    for first, second in itertools.combinations(uses, 2):
        if not first.meets(second) or Mode.WRITE not in (first.mode, second.mode):
            continue
        if first.mode != second.mode:
            problem = "which one command cannot both write and read"
        elif first.start < second.end and second.start < first.end:
            problem = "and what one command writes through two variables cannot overlap"
        else:
            continue
        raise ValueError(
            f"{first.where} and {second.where} are the same resource, {problem}. "
            "Use a second one"
        )


def require_no_target(uses: Iterable[Use], targets: Iterable[Use]) -> None:
    for use, target in itertools.product(uses, targets):
        if use.meets(target) and Mode.WRITE in (use.mode, target.mode):
            raise ValueError(
                f"{use.where} is the texture that this pass has as {target.where}, "
                "and a draw cannot use its own target. Use a second one"
            )
