import errno
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from viewer.store.token import kept_token

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def refuse_writing(patch, folder, number):
    real = os.open

    def refusing(path, flags, *rest):
        if flags & os.O_CREAT and path.is_relative_to(folder):
            raise OSError(number, os.strerror(number))
        return real(path, flags, *rest)

    patch.setattr(os, "open", refusing)


@pytest.mark.parametrize("left", [None, "", " \n"])
def test_servers_that_start_together_agree(tmp_path, left):
    if left is not None:
        (tmp_path / "token").write_text(left)
    with ThreadPoolExecutor(8) as threads:
        [token] = set(threads.map(kept_token, [tmp_path] * 32))
    assert (len(token.text), token.file.read_text().strip()) == (48, token.text)


def test_a_readable_token_is_kept_and_made_private(tmp_path):
    (file := tmp_path / "token").write_text("restored\n")
    file.chmod(0o644)
    assert (kept_token(tmp_path).text, file.stat().st_mode & 0o777) == ("restored", 0o600)


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_the_token_outlasts_a_store_that_cannot_be_written(tmp_path, temporary, monkeypatch, number):
    folder = tmp_path / "data"
    with monkeypatch.context() as patch:
        refuse_writing(patch, folder, number)
        token = kept_token(folder)
        assert kept_token(folder) == token != kept_token(folder / "other")
        assert (token.file.parent, token.file.stat().st_mode & 0o777) == (temporary, 0o600)
    assert kept_token(folder) == (token.text, folder / "token")
    assert not token.file.exists()


def test_with_nowhere_to_write_there_is_still_a_token(tmp_path, monkeypatch):
    refuse_writing(monkeypatch, tmp_path, errno.ENOSPC)
    token = kept_token(tmp_path)
    assert (len(token.text), token.file, kept_token(tmp_path)) == (48, None, token)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs a second account")
def test_a_token_that_another_account_wrote_is_not_used(tmp_path):
    file = tmp_path / "token"
    for _ in ("in the store", "in the temporary folder"):
        file.write_text("planted\n")
        os.chown(file, 65534, 65534)
        text, file = kept_token(tmp_path)
        assert len(text) == 48
