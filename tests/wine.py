"""Wine's own faults, and the tests that they fail.

`quirks/test_wine.py` shows each fault with plain wgpu-py or Python.
"""

import ctypes
import re
import sys
from typing import NamedTuple

import pytest
import wgpu

IS_WINE = sys.platform == "win32" and hasattr(ctypes.cdll.ntdll, "wine_get_version")


class Fault(NamedTuple):
    reason: str
    # Regular expressions for the whole names of tests.
    tests: list[str]
    must_fail: bool = True
    can_run: bool = True


_FAULTS = [
    Fault(
        reason="Wine draws nothing for an indirect draw",
        tests=[
            "test_an_indirect_draw",
            r"test_what_draw_takes(\[.*indirect=.*draws=[2r].*)?",
            "test_indirect_draws_through_at_use_their_own_arguments",
            "test_indexed_and_indirect_calls",
        ],
    ),
    Fault(
        reason="Wine may read zeros from a 2D view of one layer among several",
        tests=[
            r"test_a_view_of_one_layer\[.*",
            "test_views_cover_one_level_or_layer",
            r"test_each_use_of_a_texture_is_right_elsewhere\[layer as storage\]",
        ],
        # The fault depends on the machine, and on Mesa's settings such as GALLIVM_PERF.
        must_fail=False,
    ),
    Fault(
        reason="Wine loses the device for a texture of rgb9e5ufloat",
        tests=["test_a_texture_with_a_shared_exponent"],
    ),
    Fault(
        reason="Wine loses the device for a texture of rgb9e5ufloat",
        tests=[".*rgb9e5ufloat.*"],
        # These tests would lose the device that later tests share.
        can_run=False,
    ),
    Fault(
        reason="Wine garbles copies of stencil8",
        tests=[
            "test_a_texture_of_stencils",
            r"test_every_format_both_ways_and_through_an_encoder\[stencil8\]",
            r"test_regions_of_every_format\[stencil8\]",
        ],
    ),
    Fault(
        reason="Wine gives a device the memory that another has freed, unzeroed",
        tests=["test_zeros_on_a_second_device"],
    ),
    Fault(
        reason="Wine makes no symbolic link",
        tests=["test_a_symbolic_link", "test_a_wesl_toml_that_is_a_broken_link"],
    ),
    Fault(
        reason="this Windows has no git, make or Chromium",
        tests=[
            r"test_the_installed_command_works\[git\]",
            "test_pre_commit",
            "test_make",
            r"test_the_page_in_a_browser\[.*",
        ],
    ),
]


def excuse(item):
    """Marks the test as an expected failure if a fault lists its name."""
    for fault in _FAULTS:
        if any(re.fullmatch(pattern, item.name) for pattern in fault.tests):
            marker = pytest.mark.xfail(
                reason=fault.reason, strict=fault.must_fail, run=fault.can_run
            )
            item.add_marker(marker)


def give_each_device_its_own_adapter():
    """Windows gives a device zeroed memory, and wgpu copies all its zeros from that.

    Wine gives what another device of the same adapter has freed.
    """
    adapter_class = type(wgpu.gpu.request_adapter_sync())
    request = adapter_class.request_device_sync

    def request_from_new_adapter(_, **options):
        return request(wgpu.gpu.request_adapter_sync(), **options)

    adapter_class.request_device_sync = request_from_new_adapter
