"""Time rivals in turns, so that a busy moment hits them alike."""

import timeit


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3), ("us", 1e6)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def best_times(statements, names, rounds=9):
    """The least time for one run of each statement, which sees `names` as locals."""
    setup = "; ".join(f"{name} = _names[{name!r}]" for name in names)
    timers = [timeit.Timer(s, setup, globals={"_names": names}) for s in statements]
    counts = []
    for timer in timers:
        timer.timeit(1)
        counts.append(max(1, int(0.02 / (timer.timeit(3) / 3))))
    best = [float("inf")] * len(timers)
    for _ in range(rounds):
        for i, (timer, count) in enumerate(zip(timers, counts, strict=True)):
            best[i] = min(best[i], timer.timeit(count) / count)
    return best


def heading(title):
    print(f"\n{title}\n{'':46}{'ours':>9}  {'speed-up over':<60}target")


def row(work, ours, rivals, target=None):
    """`target` is the speed-up needed over the fastest rival."""
    ratios = ", ".join(
        f"{name} {duration(time)}: {time / ours:.2f}x" for name, time in rivals.items()
    )
    verdict = ""
    if target:
        met = min(rivals.values()) / ours >= target
        verdict = f"{target:.2g}x {'met' if met else 'MISSED'}"
    print(f"{work:46}{duration(ours):>9}  {ratios:<60}{verdict}", flush=True)


def compare(work, names, ours, target=None, **rivals):
    first, *others = best_times([ours, *rivals.values()], names)
    row(work, first, dict(zip(rivals, others, strict=True)), target)
