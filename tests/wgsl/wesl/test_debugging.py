from debugging import MAIN, X, findings
from support import with_slashes

import codegen
from codegen.runtime import gpu

LIBRARY = f"""{X}

struct Pair {{ a: u32, b: u32 }}
fn pair(a: u32) -> Pair {{ return Pair(a, a); }}
fn trace(i: u32) {{}} // codegen: print

fn fetch(i: u32) -> f32 {{
    trace(i);
    if i > 0 {{
        return x[i];
    }}
    return 0;
}}
"""
SHADER = f"""import package::lib::{{fetch, pair, x}};

{MAIN} {{
    _ = fetch(4u);

    _ = 1
        + x[5];
}}

fn doubled(i: u32) -> f32 {{ return 2 * fetch(pair(i).a); }}
"""


def test_findings_have_the_authors_lines_and_names(package, device, capsys):
    m = package({"main.wesl": SHADER, "lib.wesl": LIBRARY}, debug=True)("main")
    group = m.Group0(device, x=gpu.zeros(4))
    found = findings(lambda: m.main.pipeline(device).run(group, threads=1))
    assert sorted((file, line, text[:4]) for file, line, text in found) == [
        ("shaders/lib.wesl", 10, "x[4]"),
        ("shaders/main.wesl", 6, "x[5]"),
    ]
    assert ["approximate" in text for *_, text in sorted(found)] == [False, True]
    assert (
        with_slashes(capsys.readouterr().out)
        == "shaders/lib.wesl:8: thread (0, 0, 0): trace(i=4)\n"
    )


def test_a_function_takes_an_imported_variable_by_its_name(package, device):
    m = package({"main.wesl": SHADER, "lib.wesl": LIBRARY})("main")
    assert codegen.function(m, "doubled")(device, 1, x=[3, 4]) == 8
    assert codegen.function(m, "fetch")(device, 1, x=[3, 4]) == 4
    assert type(codegen.function(m, "pair")(device, 1)) is m.Pair
