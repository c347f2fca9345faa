import importlib
import itertools
import os
import sys

import hypothesis
import pytest
import wgpu
import wine
from support import with_slashes, write_files

import codegen
from codegen.builder import compiler

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
collect_ignore = ["wgsl/wesl"] if sys.version_info < (3, 12) else []
os.environ.setdefault("XDG_RUNTIME_DIR", "/")  # or Mesa complains at each adapter
_numbers = itertools.count()
if wine.IS_WINE:
    wine.give_each_device_its_own_adapter()


def pytest_collection_modifyitems(items):
    for item in items:
        if "adapter" in item.fixturenames:
            item.add_marker("gpu")
        if wine.IS_WINE:
            wine.excuse(item)


@pytest.fixture(scope="session")
def adapter():
    """Without one, GPU tests fail; they never skip."""
    found = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    assert found.info["backend_type"] != "OpenGL", "OpenGL lays structs out wrongly"
    return found


@pytest.fixture(scope="session")
def device(adapter):
    wanted = ("shader-", "immediates", "texture-compression", "texture-format16bit")
    features = [name for name in adapter.features if name.startswith(wanted)]
    return adapter.request_device_sync(required_features=features)


@pytest.fixture(scope="session")
def bare_device(adapter):
    return adapter.request_device_sync()


@pytest.fixture(scope="session", params=[32, 256])
def aligned_device(request, adapter):
    """A device with offset alignments of 32 (or the adapter's least), and one of 256."""
    names = [f"min-{space}-buffer-offset-alignment" for space in ("uniform", "storage")]
    limits = {name: max(request.param, adapter.limits[name]) for name in names}
    made = adapter.request_device_sync(required_limits=limits)
    assert {name: made.limits[name] for name in names} == limits
    return made


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.fixture
def compiled(monkeypatch):
    """The label of each target that goes through the pipeline in this process."""
    labels, real = [], compiler.compile_target

    def record(target, *others):
        labels.append(with_slashes(target.label))
        return real(target, *others)

    monkeypatch.setattr(compiler, "compile_target", record)
    return labels


@pytest.fixture
def package(here):
    """Generate from `files` in shaders/; give a function that imports the modules."""

    def generate(files, **options):
        write_files(here / "shaders", files)
        name = f"generated{next(_numbers)}"
        codegen.generate("shaders", name, **options)
        importlib.invalidate_caches()
        return lambda module: importlib.import_module(f"{name}.{module}")

    return generate
