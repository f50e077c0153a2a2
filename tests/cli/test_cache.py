"""`udfkit cache`."""

import pytest

from udfkit.jit import cache
from udfkit.system import IS_WINDOWS


def test_show_and_clear(udfkit, tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("UDFKIT_CACHE_DIR", str(folder))
    assert udfkit("cache").out == f"{folder}\n0 files, 0.0 MB\n"
    cache.store(cache.digest("a kernel"), bytes(200_000))
    assert udfkit("cache").out == f"{folder}\n1 file, 0.2 MB\n"
    assert udfkit("cache", "clear").out == f"Removed 1 file, 0.2 MB from {folder}\n"
    assert not cache.entries()


@pytest.mark.skipif(IS_WINDOWS, reason="access lists are not read")
def test_a_folder_that_others_can_write_is_said_to_be_unused(udfkit, tmp_path, monkeypatch):
    monkeypatch.setenv("UDFKIT_CACHE_DIR", str(tmp_path))
    assert udfkit("cache").err == ""
    tmp_path.chmod(0o775)
    assert "is not used" in udfkit("cache").err
