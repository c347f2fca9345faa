"""Hold debug builds against any shaders: `python tests/planted.py FOLDER`.

Each compute entry point that wgpu accepts must run with all its checks. Then each index
in turn is moved far past its array's end, and to just past it. If a thread gets there,
which a store to a flag shows, the finding must be at that line.
"""

import itertools
import re
import sys
from pathlib import Path

import wgpu
from automatic import groups_for
from debugging import findings

import codegen
from codegen.runtime import gpu
from codegen.wgsl.syntax.comments import blank_comments

FLAG = """
@group(0) @binding(999) var<storage, read_write> planted: u32;
fn plant(index: u32) -> u32 { planted = 1u; return index; }
"""


def entry_points(m):
    return [each for each in vars(m).values() if isinstance(each, gpu.ComputeEntry)]


def run(device, entry):
    """The groups after one workgroup on zeroed resources, and the findings."""
    pipeline = entry.pipeline(device, **dict.fromkeys(entry.needs, True))
    groups = groups_for(device, [entry])
    named = {v.name: 0 for v in entry.uses if v.dynamic}
    if entry.immediate:
        named[entry.immediate.name] = entry.immediate.type.zero()
    return groups, findings(lambda: pipeline.run(*groups, workgroups=1, **named))


def runs(device, entry):
    try:
        run(device, entry)
    except (ValueError, TypeError):
        return False
    return True


def unchecked(device, source):
    """The entry points that run in a normal build, and what a debug one leaves out."""
    normal, debug = (
        entry_points(codegen.loads(source, debug=d)) for d in (False, True)
    )
    usable = [d for n, d in zip(normal, debug, strict=True) if runs(device, n)]
    said = [text for entry in usable for *_, text in run(device, entry)[1]]
    return [e.name for e in usable], [text for text in said if "cannot check" in text]


def subscripts(source):
    """The span of each index."""
    opened = []
    for bracket in re.finditer(r"[][]", blank_comments(source)[0]):
        if bracket[0] == "[":
            opened.append(bracket.end())
        else:
            yield opened.pop(), bracket.start()


def lengths_found(device, source, span, name, index):
    """With `index` in that span, the lengths that findings at its line give for it.

    None if no thread of the entry point gets there.
    """
    line = source.count("\n", 0, span[0]) + 1
    wrong = f"{source[: span[0]]}plant({index}u){source[span[1] :]}{FLAG}"
    try:
        entries = entry_points(codegen.loads(wrong, debug=True))
        groups, found = run(device, next(e for e in entries if e.name == name))
    except ValueError:  # the index must be a constant
        return None
    if not any("planted" in vars(group) and group.planted.read() for group in groups):
        return None
    texts = " ".join(text for _, at, text in found if at == line)
    return re.findall(rf"\[{index}\] is out of bounds \(length (\d+)", texts)


def missed(device, source, names):
    """How many planted indices a thread has reached, and the spans with no finding."""
    reached, spans = 0, []
    for span, name in itertools.product(subscripts(source), names):
        far = lengths_found(device, source, span, name, 1 << 20)
        if far is not None:
            reached += 1
            if not (far and lengths_found(device, source, span, name, far[0])):
                spans.append(span)
    return reached, spans


if __name__ == "__main__":
    adapter = wgpu.gpu.request_adapter_sync()
    entries = planted = failures = 0
    for path in sorted(Path(sys.argv[1]).rglob("*.wgsl")):
        module = codegen.load(path)
        features = sorted(adapter.features.intersection(module.FEATURES))
        device = adapter.request_device_sync(required_features=features)
        names, said = unchecked(device, module.SOURCE)
        reached, spans = missed(device, module.SOURCE, names)
        entries, planted = entries + len(names), planted + reached
        for failure in [
            *said,
            *(f"no finding for the index at {span}" for span in spans),
        ]:
            failures += 1
            print(f"{path}: {failure}", flush=True)
    print(f"{entries} entry points, {planted} planted indices, {failures} failed")
    sys.exit(bool(failures or not entries))
