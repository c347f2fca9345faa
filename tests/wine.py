"""Wine's own faults, and the tests that they fail.

`quirks/test_wine.py` shows each fault with plain wgpu-py or Python.
"""

import ctypes
import re
import sys

import pytest
import wgpu

IS_WINE = sys.platform == "win32" and hasattr(ctypes.cdll.ntdll, "wine_get_version")
_FAULTS = {
    "Wine draws nothing for an indirect draw": [
        "test_an_indirect_draw",
        r"test_what_draw_takes(\[.*indirect=.*draws=[2r].*)?",
        "test_indirect_draws_through_at_use_their_own_arguments",
        "test_indexed_and_indirect_calls",
    ],
    "Wine reads zeros from a 2D view of any layer but the first": [
        "test_a_view_of_a_later_layer",
        "test_views_cover_one_level_or_layer",
    ],
    "Wine loses the device for a texture of rgb9e5ufloat": [
        "test_a_texture_with_a_shared_exponent",
    ],
    "Wine garbles copies of stencil8": [
        "test_a_texture_of_stencils",
        r"test_every_format_both_ways_and_through_an_encoder\[stencil8\]",
        r"test_regions_of_every_format\[stencil8\]",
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
    """The test must then fail. One that would lose the session's device is not run."""
    for reason, names in _FAULTS.items():
        if any(re.fullmatch(name, item.name) for name in names):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
    if _DEADLY in item.name:
        reason = f"Wine loses the device for a texture of {_DEADLY}"
        item.add_marker(pytest.mark.xfail(reason=reason, run=False))


class SecondChance:
    """Under Wine, a worker may die after hundreds of tests. The cause is not known.

    The test that the worker had is run once more. A second death fails the run.
    """

    def __init__(self):
        self._repeated = set()

    def pytest_handlecrashitem(self, crashitem, report, sched):
        if crashitem not in self._repeated:
            self._repeated.add(crashitem)
            sched.mark_test_pending(crashitem)
            report.outcome = "rerun"

    def pytest_report_teststatus(self, report):
        return ("rerun", "R", "RERUN") if report.outcome == "rerun" else None


def hand_out_only_clean_devices():
    """Windows gives a device zeroed memory, and wgpu copies all its zeros from that.

    Wine gives what an earlier device has freed. Such a device is kept aside.
    """
    adapter_class = type(wgpu.gpu.request_adapter_sync())
    request = adapter_class.request_device_sync
    dirty = []

    def request_clean(adapter, **options):
        while True:
            device = request(adapter, **options)
            zeros = device.create_buffer(size=1 << 20, usage="COPY_SRC")
            if not bytes(device.queue.read_buffer(zeros)).strip(b"\0"):
                return device
            dirty.append(device)

    adapter_class.request_device_sync = request_clean
