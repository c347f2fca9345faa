"""Lines end as black would leave them, however a template breaks them."""

import ast

import black
import hypothesis
import pytest
from hypothesis import strategies as st

from codegen.emit import code
from codegen.emit.formatting import as_black_would

LONG = "x" * 60


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a = f(\n    1,\n    [\n        2,\n    ],\n)\n", "a = f(1, [2])\n"),
        ("a = (\n    1,\n)\n", "a = (1,)\n"),
        ("a = [\n    1,  # one\n]\n", "a = [\n    1,  # one\n]\n"),
        ('a = [\n    "#",\n]\n', 'a = ["#"]\n'),
        (
            f'a = f("{LONG}, (", {LONG})\n',
            f'a = f(\n    "{LONG}, (",\n    {LONG},\n)\n',
        ),
        (
            "a = 1\nclass B:\n    c = 1\n\n\n    d = 1\ne = 1\n",
            "a = 1\n\n\nclass B:\n    c = 1\n\n    d = 1\n\n\ne = 1\n",
        ),
    ],
)
def test_layout(text, expected):
    assert as_black_would(text, {}) == expected


@hypothesis.given(
    st.lists(st.sampled_from([*'"\\\n #()],a', '"""', "word " * 12])).map("".join)
)
def test_any_comment_stays_a_docstring(comment):
    hypothesis.assume(comment := comment.strip())
    text = as_black_would(
        f"class A:\n    {code.docstring(comment, 1)}\n\n    b = 1\n", {}
    )
    assert ast.get_docstring(ast.parse(text).body[0]).split() == comment.split()
    assert black.format_str(text, mode=black.Mode()) == text
