"""Make sure that wgpu has an adapter whose layouts can be trusted."""

import os
import shutil
import subprocess
import sys

PACKAGES = ["mesa-vulkan-drivers", "libvulkan1"]
# In a process of its own, since wgpu looks for drivers only once.
PROBE = """
import sys, wgpu
backends = {a.info["backend_type"] for a in wgpu.gpu.enumerate_adapters_sync()}
sys.exit(not backends - {"OpenGL"})
"""


def has_adapter() -> bool:
    probe = subprocess.run(
        [sys.executable, "-c", PROBE], capture_output=True, check=False
    )
    return probe.returncode == 0


if not has_adapter() and shutil.which("apt-get"):
    print(f"No GPU adapter; installing {' and '.join(PACKAGES)}", flush=True)
    apt = ["sudo", "apt-get"] if os.geteuid() else ["apt-get"]
    subprocess.run([*apt, "update", "-qq"], check=False)
    subprocess.run([*apt, "install", "-y", "-qq", *PACKAGES], check=False)
if not has_adapter():
    sys.exit(
        "The tests need a Vulkan, Metal or D3D12 adapter; OpenGL lays structs out "
        "wrongly.\nInstall your GPU's Vulkan driver, or Mesa's software one, lavapipe: "
        "mesa-vulkan-drivers on Debian and Fedora, vulkan-swrast on Arch."
    )
