"""The docs' examples run. test_integration.py runs the recipes of builds.md."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image
from support import (
    ROOT,
    SAMPLES,
    code_blocks,
    python,
    succeeds,
    with_slashes,
    write_files,
)

import codegen

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    page
    for page in PAGES
    if "```python" in page.read_text("utf-8")
    and page.name not in ("builds.md", "tutorial.md")
]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(here, device, page):
    shutil.copytree(SAMPLES, "shaders")
    codegen.generate("shaders", "generated")
    blocks = code_blocks(page)
    for source in (code for language, code in blocks if language == "wgsl"):
        device.create_shader_module(code=codegen.loads(source).SOURCE)
    succeeds(
        python(
            "-c", "\n".join(code for language, code in blocks if language == "python")
        )
    )


def test_the_tutorial_from_an_empty_folder(here, device):
    page = ROOT / "docs" / "tutorial.md"
    paths = iter(re.findall(r"Save this shader as `(.*?)`", page.read_text("utf-8")))
    blocks = code_blocks(page)
    (command,) = (code for language, code in blocks if language == "sh")
    program = ""
    for language, code in blocks:
        if language == "wgsl":
            write_files(here, {next(paths): code})
            succeeds(python(*command.split()[1:]))
        elif language == "python":
            program += code
    write_files(here, {"main.py": program})
    assert "mean height" in succeeds(python("main.py"))
    with Image.open("dots.png") as picture:
        is_lit = np.asarray(picture)[..., :3].any(axis=2)
    # The dots start as one square in the lower half.
    assert 0.02 < is_lit.mean() < 0.1 and is_lit[:128].sum() > is_lit[128:].sum()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_debugging_page_shows_real_output(here, device):
    blocks = code_blocks(ROOT / "docs" / "debugging.md")
    wgsl, shown, _ = (code for language, code in blocks if language in ("wgsl", "text"))
    example = [code for language, code in blocks if language == "python"][-1]
    write_files(here, {"shaders/ratio.wgsl": wgsl, "test_gelu.py": example})
    succeeds(python("-m", "pytest", "-W", "error", "test_gelu.py"))
    codegen.generate("shaders", "generated", debug=True)
    program = """import wgpu; from generated import gpu, ratio
device = wgpu.gpu.request_adapter_sync().request_device_sync()
group = ratio.Group0(device, x=[0, 0.5, 2, 3], ratio=gpu.zeros(4))
ratio.main.pipeline(device).run(group, threads=4)"""
    result = python("-c", program)
    said = re.findall(
        "^shaders/.*\n", with_slashes(result.stdout + result.stderr), re.MULTILINE
    )
    assert "".join(said) == shown
    assert said[1] in (ROOT / "README.md").read_text("utf-8")


def test_the_readme_shows_real_output(here):
    page = ROOT / "README.md"
    (source,) = re.findall(r"`(struct Light .*)`", page.read_text("utf-8"))
    (shown,) = [code for language, code in code_blocks(page) if language == "py"]
    (here / "light.wgsl").write_text(source)
    codegen.generate("light.wgsl", "generated")
    assert shown in (here / "generated" / "light.py").read_text("utf-8")
