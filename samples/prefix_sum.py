"""A prefix sum in many passes: `python samples/prefix_sum.py`, after `make demo`."""

import numpy as np
import wgpu
from generated import gpu, scan


def levels_for(count):
    """The numbers, the totals of their blocks, the totals of those, and so on."""
    levels = [scan.Level(start=0, count=count, totals=count)]
    while (last := levels[-1]).count > scan.BLOCK:
        blocks = -(-last.count // scan.BLOCK)
        levels.append(
            scan.Level(start=last.totals, count=blocks, totals=last.totals + blocks)
        )
    return levels


def prefix_sum(device, numbers):
    levels = levels_for(len(numbers))
    group = scan.Group0(
        device, level=levels[0], values=gpu.zeros(levels[-1].totals + 1)
    )
    scan_blocks, add_totals = scan.scan_blocks.pipeline(
        device
    ), scan.add_totals.pipeline(device)
    result = group.values[: len(numbers)]
    result.write(numbers)
    for level in levels:
        group.level.write(level)
        scan_blocks.run(group, threads=-(-level.count // scan.BLOCK))
    for level in reversed(levels[:-1]):
        group.level.write(level)
        add_totals.run(group, threads=level.count)
    return result.read()


if __name__ == "__main__":
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    numbers = np.random.default_rng(0).integers(1000, size=1_000_000)
    sums = prefix_sum(device, numbers)
    assert np.array_equal(sums, numbers.cumsum())
    print(f"{len(sums):,} sums match numpy's; the last is {sums[-1]:,}")
