"""Each line of an assembled shader leads back to where it was written."""

import re

import pytest
from support import origins, write_files


def numbered(files):
    """Each `HERE` becomes the name and number of its own line."""
    return {
        name: "\n".join(
            line.replace("HERE", f"<{name.rpartition('/')[2]} {number}>")
            for number, line in enumerate(text.split("\n"), 1)
        )
        for name, text in files.items()
    }


FILES = {
    "in/a.wgsl": """// HERE
enable f16; // HERE
#import part/b
#ifdef NO
fn dropped() {}
#else
fn a() { // HERE
}
#endif
#import far/c
const N = 1 + // HERE
  2;
%% two more
fn after() { _ = M + @X@; } // HERE""",
    "in/part/b.wgsl": "// HERE\n\nenable f16;\nfn b() {} // HERE",
    "lib/c.wgsl": "\n\nfn c() {} // HERE\n",
    "pre.wgsl": "// HERE\nfn pre() {} // HERE",
    "app.py": '''import os
first = """\\
#import far/c
struct S { a: f32 } // HERE
"""
shader = first + f"""
fn f() {{ // HERE
  _ = {N} + M + @X@; // \\t HERE
}} // HERE
"""''',
}


@pytest.mark.parametrize(
    ("label", "names", "count"),
    [
        ("in/a.wgsl", {"a.wgsl", "part/b.wgsl", "far/c.wgsl", "pre.wgsl", "-D M"}, 9),
        ("app.py:shader", {"app.py", "far/c.wgsl", "pre.wgsl", "-D M"}, 7),
    ],
)
def test_every_way_of_assembling(here, label, names, count):
    def render(text, path):
        return text.replace("%% two more", "fn x() {}\nfn y() {}").replace("@X@", "1")

    write_files(here, numbered(FILES))
    found = origins(
        label,
        inputs=["in", "app.py"],
        include="far=lib",
        prelude="pre.wgsl",
        define={"N": 5, "M": 6},
        preprocess=render,
    )
    assert {name for _, name, _, _ in found} == names
    marked = [
        ((mark[1], int(mark[2]), True), (name.rpartition("/")[2], line, exact))
        for text, name, line, exact in found
        if (mark := re.search(r"<(\S+) (\d+)>", text))
    ]
    assert len(marked) == count and all(written == told for written, told in marked)
