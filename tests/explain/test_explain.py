"""--explain and --html."""

import html
import json
import os
import re
import shutil

import pytest
from support import SAMPLES, cli, only_in_ci, run, succeeds, write_files

import codegen

WASTEFUL = "struct W { a: f32, b: vec3f, c: vec2f, d: vec4f }"
TABLE = """\
struct W: 64 bytes, align 16, 24 bytes of padding
  offset  size  align  type   member  padding
       0     4      4  f32    a            12
      16    12     16  vec3f  b             4
      32     8      8  vec2f  c             8
      48    16     16  vec4f  d"""


def test_explain(here):
    use = "@group(0) @binding(1) var<storage> w: W; @compute @workgroup_size(8, 4) fn go() { _ = w; }"
    write_files(here, {"a.wgsl": WASTEFUL + use})
    assert succeeds(cli("a.wgsl", "--explain")) == (
        f"a.wgsl\n\n{TABLE}\n  reordering saves 16 bytes (64 to 48): b, a, d, c\n\n"
        "bindings\n  @group(0) @binding(1)  var<storage> w: W  at least 64 bytes  compute\n\n"
        "entry points\n  @compute fn go  @workgroup_size(8, 4, 1)  uses w\n"
    )
    assert os.listdir() == ["a.wgsl"]


def test_advice_is_withheld_if_it_would_break_a_uniform(here):
    shader = "struct I { x: f32 } struct S { i: I, v: vec3f } @group(0) @binding(0) var<SPACE> s: S;"
    for space, advised in (("storage", True), ("uniform", False)):
        write_files(here, {"a.wgsl": shader.replace("SPACE", space)})
        assert ("reordering" in succeeds(cli("a.wgsl", "--explain"))) == advised


def test_padding_inside_members_counts():
    layout = codegen.loads("struct S { a: f32, m: mat3x3f }").S.layout
    assert str(layout).startswith(
        "struct S: 64 bytes, align 16, 24 bytes of padding (12 inside members)"
    )


def test_a_class_shows_the_same_table():
    cls = codegen.loads(WASTEFUL + "struct T { t: array<vec2f> }")
    assert str(cls.W.layout) == TABLE
    assert (
        "<td>16</td><td>12</td><td>16</td><td>vec3f</td><td>b</td><td>4</td>"
        in cls.W._repr_html_()
    )
    assert "array&lt;vec2f&gt;, stride 8" in cls.T._repr_html_() and not hasattr(
        cls.W(), "_repr_html_"
    )


INSPECT = """<pre id="result"></pre><script>
const frame = document.querySelector("iframe");
frame.onload = () => {
  const page = frame.contentDocument, all = (s) => [...page.querySelectorAll(s)];
  const visible = () => all("article.struct").filter((a) => a.offsetHeight).map((a) => a.querySelector("h3").textContent);
  const result = {
    before: visible(), overflow: page.documentElement.scrollWidth - frame.clientWidth,
    injected: all("img, script").length, text: page.body.innerText,
    background: frame.contentWindow.getComputedStyle(page.body).backgroundColor,
    cells: [...all("article.struct").find((a) => a.querySelector("h3").textContent == "W").querySelectorAll(".cell")]
      .map((c) => [c.querySelector("b")?.textContent ?? "", Math.round((c.offsetWidth + 2) / (c.parentNode.offsetWidth - c.parentNode.firstElementChild.offsetWidth) * 16)]),
  };
  const search = page.getElementById("search");
  search.value = "PARTICLES life";
  search.dispatchEvent(new Event("input"));
  document.getElementById("result").textContent = JSON.stringify({ ...result, after: visible() });
};
frame.src = "page.html";
</script>"""


@pytest.mark.parametrize(("width", "dark"), [(360, True), (1200, False)])
def test_the_page_in_a_browser(here, width, dark):
    browser = shutil.which("chromium") or only_in_ci("needs chromium on PATH")
    markup = '<img src=x onerror="alert(1)"> </script> & {{ 1 }}'
    write_files(
        here,
        {
            "in/<img src=y>.wgsl": f"// {markup}\n{WASTEFUL} struct Big {{ a: array<W, 1000000> }}"
        },
    )
    succeeds(cli("in", SAMPLES, "--html", "page.html"))
    page = (here / "page.html").read_text()
    assert len(page) < 40_000 and not re.search(r'(src|href)="[^#]', page)
    write_files(
        here,
        {
            "test.html": f'<iframe style="width:{width}px;height:9000px"></iframe>{INSPECT}'
        },
    )
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={here}/profile",
    ]
    flags += [
        "--allow-file-access-from-files",
        "--virtual-time-budget=5000",
        f"--blink-settings=preferredColorScheme={int(not dark)}",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = succeeds(run(browser, *flags, "--dump-dom", (here / "test.html").as_uri()))
    seen = json.loads(
        html.unescape(re.search('"result">(.*?)</pre>', dom, re.DOTALL)[1])
    )
    assert (len(seen["before"]), seen["after"]) == (15, ["Particle"])
    assert seen["cells"] == [
        ["a", 4],
        ["", 12],
        ["b", 12],
        ["", 4],
        ["c", 8],
        ["", 8],
        ["d", 16],
    ]
    assert seen["overflow"] <= 0 and seen["injected"] == 1 and markup in seen["text"]
    assert all(
        words in seen["text"]
        for words in ("a[2…999999]", "particles[…]", "obj: dynamic slots")
    )
    assert (int(re.search(r"\d+", seen["background"])[0]) < 100) == dark
