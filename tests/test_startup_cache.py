"""lark's tables and Jinja's bytecode are kept, and a bad cache only costs time."""

from support import python, succeeds

SCRIPT = "import codegen; print(codegen.loads('struct S { a: vec3f }').S.layout.size)"


def build(prefix, temporary):
    env = {"PYTHONPYCACHEPREFIX": str(prefix), "TMPDIR": str(temporary)}
    result = python("-c", SCRIPT, env=env)
    assert (succeeds(result), result.stderr) == ("16\n", "")


def test_the_cache_is_used_and_mended(tmp_path):
    prefix, temporary = tmp_path / "bytecode", tmp_path / "temporary"
    temporary.mkdir()
    build(prefix, temporary)
    (tables,), templates = prefix.rglob("*.lark"), list(prefix.rglob("*.jinja-*"))
    written = {path: path.stat().st_mtime_ns for path in [tables, *templates]}
    build(prefix, temporary)
    assert templates and written == {path: path.stat().st_mtime_ns for path in written}
    assert not list(temporary.iterdir())
    for path in written:
        path.write_bytes(path.read_bytes()[:20])
    build(prefix, temporary)
    assert all(path.stat().st_size > 20 for path in written)


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    build(tmp_path / "file", tmp_path)
