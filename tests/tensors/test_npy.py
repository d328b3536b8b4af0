import pytest
from onnx import TensorProto

from tests.tensors.asking import asker
from viewer.errors import ViewerError


def test_a_string_that_numpy_would_shorten_is_refused(tmp_path):
    strings = TensorProto(name="w", dims=[2], data_type=TensorProto.STRING, string_data=[b"a\0b", b"c\0"])
    ask = asker(tmp_path, strings)
    assert ask.array(slice="0:1").tolist() == ["a\0b"]
    with pytest.raises(ViewerError, match="ends with a NUL"):
        ask.array()
