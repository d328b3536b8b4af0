import subprocess
import sys

import pytest

from viewer.sources.text import decode_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ["ab", "ab,1\n", "abĀᄀ ", "name,日本語😀\n" * 500, "# coding: cp1252\né"])
def test_unicode_text_is_decoded_exactly(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["é", "node,µs\r\nconv,1\r\n", "€€;;{}<>§§", "Größe"])
def test_short_windows_text_is_decoded_exactly(text):
    assert decode_text(text.encode("cp1252")) == text


def test_bytes_that_fit_no_encoding_are_replaced():
    assert decode_text(b"a\x81\xe9") == "a\ufffdé"
    assert decode_text("abc".encode("utf-16-be")[:-1]) == "ab\ufffd"


def test_binary_files_and_utf8_do_not_import_the_detector():
    code = (
        "import sys; from viewer.sources.sniff import sniff; from viewer.sources.text import decode_text;"
        r"print(sniff(b'\x08\x08\x3a\xe9\x01'), sniff(bytes(64)), decode_text(b'a'),"
        "'charset_normalizer' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        *("onnx", "unknown", "a", "False")
    ]
