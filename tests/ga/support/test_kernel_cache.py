"""The cache of compiled kernels never stops a run."""

import errno
import os
import tempfile

import numba
import pytest

from ga.support.compiled import kernel


def double(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("ga.support.compiled._cache_folder", lambda module: tmp_path)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: pytest.fail("tempfile was used"))
    return tmp_path


def was_cached():
    compiled = kernel(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


def zero_some(data):
    start = data.find(b"ELF") if b"ELF" in data else len(data) // 2
    return data[:start] + bytes(64) + data[start + 64 :]


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:50], zero_some])
def test_a_damaged_file_is_compiled_again_and_mended(cache, suffix, damage):
    assert not was_cached()
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert not was_cached()
    assert was_cached()


@pytest.mark.parametrize("step", ["mkdir", "replace"])
def test_a_full_disk_only_goes_without_the_cache(cache, monkeypatch, step):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, step, full)
    assert kernel(double)(21) == 42
    assert not list(cache.rglob("*.nbc"))
