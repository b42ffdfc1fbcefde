"""Saving over files, pipes and full disks."""

import errno
import os
import stat
import tempfile

import pytest

from ga.support.files import check_writable, replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and pipes")


def write(path, **options):
    with replacing(path, **options) as file:
        file.write(b"new")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def failing(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


@posix
@pytest.mark.parametrize("earlier", [0o600, 0o640, 0o664, 0o755])
def test_saving_over_a_file_keeps_its_mode(tmp_path, earlier):
    path = tmp_path / "saved"
    path.touch()
    path.chmod(earlier)
    write(path)
    assert (mode(path), path.read_bytes()) == (earlier, b"new")


@posix
def test_a_private_file_is_never_open_to_others(tmp_path):
    path = tmp_path / "saved"
    with replacing(path, private=True):
        assert [mode(draft) for draft in tmp_path.iterdir()] == [0o600]
    assert mode(path) == 0o600
    path.chmod(0o644)
    write(path, private=True)
    assert mode(path) == 0o600


@posix
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    write(path, overwrite=False)
    assert os.read(reader, 9) == b"new" and path.is_fifo()
    os.close(reader)


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    path = tmp_path / "saved"
    with pytest.raises(FileExistsError, match="saved"), replacing(path, overwrite=False):
        path.write_text("theirs")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]
    write(tmp_path / "other", overwrite=False)
    assert (tmp_path / "other").read_bytes() == b"new"


def test_a_full_disk_names_the_file_and_leaves_the_earlier_one(tmp_path, monkeypatch):
    path = tmp_path / "saved"
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(OSError, match=r"cannot write .*saved: No space"):
        write(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_folder_that_refuses_is_tried_once(tmp_path, monkeypatch):
    """On Windows, `tempfile` takes a refusal for a clash of names, and tries 2³¹ others."""
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: pytest.fail("tempfile was used"))
    monkeypatch.setattr(os, "open", failing(errno.EACCES))
    with pytest.raises(PermissionError, match=r"cannot write .*saved"):
        check_writable(tmp_path / "saved")
