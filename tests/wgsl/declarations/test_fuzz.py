"""A short, seeded run of the fuzzer."""

from collections import Counter

import fuzz
import hypothesis


def test_mutated_shaders_agree_with_naga(device):
    totals = Counter()

    @hypothesis.settings(max_examples=300)
    @hypothesis.given(fuzz.shaders)
    def mutate(source):
        totals[fuzz.check(device, source)] += 1

    mutate()
    assert totals["compared"] > 20 and totals["refused"] > 30
