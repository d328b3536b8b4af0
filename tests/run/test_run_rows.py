"""A CSV file of rows as the inputs of a tabular model."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import model, opened, port
from viewer.errors import ViewerError
from viewer.run.feeds import make_feeds
from viewer.run.input_files import InputFile

TABLE = [port("X", ["n", 2])]
COLUMNS = [
    port("id", ["n"], TensorProto.INT64),
    port("home_town", ["n", 1], TensorProto.STRING),
    port("fare", ["n", 1]),
]


def fed(folder, inputs, content):
    (path := folder / "rows.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    source = opened(model([], inputs, [inputs[0].name]), folder)
    return make_feeds(source, files=[InputFile(str(path), path.name)])


@pytest.mark.parametrize(
    "content",
    [
        "1.5,-2\n1234.25,4",
        "\ufeffa,b\r\n1.5,-2\r\n\r\n1234.25,4\r\n,\r\n",
        "sep=;\nMeasurements 2024;\na;b\n1,5;-2\n1.234,25;4\n",
        'a,b,,\n"1.5",\u22122,,\n"1,234.25",4,,\n',
        "a\tb\n1.5\t-2\n1234.25\t4\n".encode("utf-16"),
        ",a,b\n0,1.5,-2\n1,1234.25,4\n",
        ",0,1\n0,1.5,-2\n1,1234.25,4\n",
        "a,b,species\n1.5,-2,one\n1234.25,4,other\n",
        "# a b\n1.5e+00 -2.0e+00\n1.23425e+03 4.0e+00\n",
    ],
)
def test_one_input_takes_all_columns(tmp_path, content):
    array = fed(tmp_path, TABLE, content).values["X"]
    assert (array.dtype, array.tolist()) == (np.float32, [[1.5, -2], [1234.25, 4]])


def test_each_input_takes_the_column_of_its_name(tmp_path):
    text = "Passengers\nFare;Home town;note;id\n7,25;Malmö, Skåne;x;9007199254740993\n;007;y;2\n"
    feeds = fed(tmp_path, COLUMNS, text.encode("cp1252"))
    assert feeds.values["id"].tolist() == [2**53 + 1, 2]
    assert feeds.values["home_town"].tolist() == [["Malmö, Skåne"], ["007"]]
    np.testing.assert_array_equal(feeds.values["fare"], [[7.25], [np.nan]])
    assert feeds.origins["fare"] == "rows.csv, column Fare"
    assert feeds.notes == [
        "NaN was fed for 1 missing value in column Fare of rows.csv.",
        "Not used from rows.csv, as no input matches: note.",
    ]


def test_one_column_of_text_keeps_its_spaces(tmp_path):
    inputs = [port("text", ["n"], TensorProto.STRING)]
    assert fed(tmp_path, inputs, 'text\ngood film\n"bad, long"\n').values["text"].tolist() == [
        "good film",
        "bad, long",
    ]


@pytest.mark.parametrize(
    ("inputs", "content", "words"),
    [
        (TABLE, "a,b,label\n1,2,0\n", r"3 columns \(a, b, label\), but the input X takes 2"),
        (TABLE, "a,b\n1,2\n3,four\n", '"four" in line 3, column b'),
        (TABLE, "1,two\n3,4\n", '"two" in line 1'),
        (TABLE, "a,b\n1,2\n3\n", "Line 3 of rows.csv has 1 field"),
        (TABLE, "a,b\n1,5,2,5\n", "Line 2 of rows.csv has 4 fields"),
        (TABLE, "a;b\n1,234;2\n", "1234 with a decimal point, and 1.234 with a decimal comma"),
        (TABLE, "a,b\n12%,2\n", "not a plain number"),
        (TABLE, "a,b\n1e39,2\n", "does not fit"),
        (TABLE, "a,b\n", "no rows"),
        (TABLE, b"PK\x03\x04", "Save the sheet as CSV"),
        (COLUMNS, "id,fare\n1.5,2\n", "does not fit the input's type, int64"),
        (COLUMNS, "id,fare\n,2\n", "does not fit the input's type, int64"),
        (COLUMNS, "id,fare,fare\n1,2,3\n", "several columns for fare"),
        (COLUMNS, "1,a,2\n", "inputs are id, home_town, fare"),
        ([port("image", [1, 3, 2, 2])], "1,2\n", "one or two axes"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, inputs, content, words):
    with pytest.raises(ViewerError, match=words):
        fed(tmp_path, inputs, content)
