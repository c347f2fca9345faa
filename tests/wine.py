"""Wine's own faults, and the tests that they fail.

`quirks/test_wine.py` shows each fault with plain wgpu-py or Python.
"""

import ctypes
import re
import sys

import pytest
import wgpu

IS_WINE = sys.platform == "win32" and hasattr(ctypes.cdll.ntdll, "wine_get_version")
# The outcome changes with the machine, and with Mesa's settings such as GALLIVM_PERF=nopt.
_BY_CHANCE = "Wine may read zeros from a 2D view of one layer among several"
_FAULTS = {
    "Wine draws nothing for an indirect draw": [
        "test_an_indirect_draw",
        r"test_what_draw_takes(\[.*indirect=.*draws=[2r].*)?",
        "test_indirect_draws_through_at_use_their_own_arguments",
        "test_indexed_and_indirect_calls",
    ],
    _BY_CHANCE: [
        r"test_a_view_of_one_layer\[.*",
        "test_views_cover_one_level_or_layer",
        r"test_each_use_of_a_texture_is_right_elsewhere\[layer as storage\]",
    ],
    "Wine loses the device for a texture of rgb9e5ufloat": [
        "test_a_texture_with_a_shared_exponent",
    ],
    "Wine garbles copies of stencil8": [
        "test_a_texture_of_stencils",
        r"test_every_format_both_ways_and_through_an_encoder\[stencil8\]",
        r"test_regions_of_every_format\[stencil8\]",
    ],
    "Wine gives a device the memory that another has freed, unzeroed": [
        "test_zeros_on_a_second_device",
    ],
    "Wine makes no symbolic link": [
        "test_a_symbolic_link",
        "test_a_wesl_toml_that_is_a_broken_link",
    ],
    "this Windows has no git, make or Chromium": [
        r"test_the_installed_command_works\[git\]",
        "test_pre_commit",
        "test_make",
        r"test_the_page_in_a_browser\[.*",
    ],
}
_DEADLY = "rgb9e5ufloat"


def excuse(item):
    """The test must then fail, unless its fault strikes by chance.

    A test that would lose the session's device is not run.
    """
    for reason, names in _FAULTS.items():
        if any(re.fullmatch(name, item.name) for name in names):
            must_fail = reason != _BY_CHANCE
            item.add_marker(pytest.mark.xfail(reason=reason, strict=must_fail))
    if _DEADLY in item.name:
        reason = f"Wine loses the device for a texture of {_DEADLY}"
        item.add_marker(pytest.mark.xfail(reason=reason, run=False))


def give_each_device_its_own_adapter():
    """Windows gives a device zeroed memory, and wgpu copies all its zeros from that.

    Wine gives what another device of the same adapter has freed.
    """
    adapter_class = type(wgpu.gpu.request_adapter_sync())
    request = adapter_class.request_device_sync

    def request_from_new_adapter(_, **options):
        return request(wgpu.gpu.request_adapter_sync(), **options)

    adapter_class.request_device_sync = request_from_new_adapter
