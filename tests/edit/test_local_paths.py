import json
import zlib

import onnx
import pytest
from onnx import TensorProto, helper

from tests.build import function, model, node, opened, port, tensor
from viewer.edit.stripped import write_stripped
from viewer.queries import exports
from viewer.queries.session import Session

GONE = "(path left out)"
PATHS = [
    "/nfs/home/lovelace/run",
    "/gpfs/users/lovelace",
    "/c/Users/Ada Lovelace/net",
    "/lustre/ada/lovelace project/best lovelace.pt",
    "/scratch1/lovelace/",
    "/2024/lovelace/x",
    "/2024/01/lovelace/m.pt",
    r"\u002fhome\u002flovelace",
    r"\u002fnfs\u002flovelace",
    "/nfs/*/lovelace",
    "/nfs/runs/a,lovelace.pt",
    r"/nfs\lovelace\x",
    r"C:\[old]\lovelace",
    "/data/lovelace/LSTM",
    "/Users/ada/OneDrive - Lovelace Ltd/Research and Lovelace/x.pt",
    "/nfs/Byron, Lovelace/x",
    "/nfs/o'lovelace/net (lovelace).onnx",
    "/My Drive/lovelace/x",
    "/données/张三/lovelace",
    r"C:\Users\Ada Lovelace",
    r"C:\Program Files (x86)\Lovelace\net.dll",
    r"D:\n\lovelace",
    "d:/2024/lovelace",
    r"C:\\Users\\lovelace",
    r"\/nfs\/lovelace\/x",
    r"\\server\share\lovelace",
    r"\\?\C:\lovelace",
    "//server/share/lovelace",
    "file:///x/ada%20lovelace",
    "%2Fnfs%2Flovelace",
    "sqlite:////nfs/lovelace/runs.db",
    "~lovelace/x",
    "$HOME/lovelace",
    r"%USERPROFILE%\lovelace",
    "../../home/lovelace/x",
]
SETTINGS = [
    "{}",
    "from {} on Monday",
    '{{"data": "{}", "lr": 3}}',
    "--data={} --lr 3",
    "(see {})",
    "<{}>",
    "\x1b[1m{}\x1b[0m",
    "在{}\nend",
]
ORDINARY = [
    "/model.22/Conv",
    "skip /model.22/dfl, /model.3/cv1/Conv_output_0 and '/enc/My Block/Add'",
    "https://example.org/home/a/b.html s3://bucket/a/b",
    "and/or runs/train/exp 1/2/3 (h)/2/w a / b / c N/A ~5/s",
    "mean /255 w/o bias",
    r"</s></b> \\s+\\w+ x:\d+",
]


def copied(proto, folder, weights=False):
    path = folder / "copy" / "model.onnx"
    write_stripped(opened(proto, folder), path, weights=weights, traces=False)
    return onnx.load(path, load_external_data=False)


def kept(texts, folder):
    proto = model([node("Relu", "x", "r", "/model.22/dfl/Relu"), node("Neg", "r", "y", "/enc/My Block/Add")])
    helper.set_metadata_props(proto, {str(at): text for at, text in enumerate(texts)})
    return [each.value for each in copied(proto, folder).metadata_props]


@pytest.mark.parametrize("path", PATHS)
def test_a_path_goes_whole_and_the_text_around_it_stays(tmp_path, path):
    assert kept([each.format(path) for each in SETTINGS], tmp_path) == [
        each.format(GONE) for each in SETTINGS
    ]


def test_node_names_and_other_text_with_slashes_stay(tmp_path):
    assert kept(ORDINARY, tmp_path) == ORDINARY


def everywhere(path):
    strings = [helper.make_tensor(f"s{n}", TensorProto.STRING, [n], [path.encode()] * n) for n in (1, 9000)]
    nodes = [
        node("Constant", "", "c", value=helper.make_tensor("", TensorProto.STRING, [], [path.encode()])),
        node("Constant", "", "d", value_strings=[path]),
        node("Load", "x", "e", domain="vendor", file=path, files=["a", path], long=f"{'a ' * 40_000}{path}"),
        node("Load", "x", "f", domain="vendor", latin=f"{path}/é".encode("latin-1")),
        node("F", "x", "y", domain="local", doc_string=path),
    ]
    local = function("F", [node("Relu", "a", "b")], doc_string=path)
    proto = model(nodes, initializers=strings, functions=[local], name=path, opsets={"": 18, "local": 1})
    proto.producer_name = proto.producer_version = proto.domain = proto.doc_string = path
    proto.graph.input[0].type.denotation = proto.graph.input[0].doc_string = path
    for owner in (proto, proto.graph, proto.graph.node[0], proto.graph.input[0], proto.graph.initializer[0]):
        helper.set_metadata_props(owner, {path: "1", path + "/b": "2", "from": path})
    proto.metadata_props.add(key="namespace", value=path)
    return proto


@pytest.mark.parametrize("weights", [False, True])
def test_no_text_field_keeps_a_path(tmp_path, weights):
    copy = copied(everywhere("/nfs/lovelace/run"), tmp_path, weights)
    assert b"lovelace" not in copy.SerializeToString()
    assert len({each.key for each in copy.metadata_props}) == 4
    assert list(copy.graph.initializer[1].string_data) == [GONE.encode()] * 9000 * weights
    assert list(copy.graph.initializer[1].dims) == [9000]


def test_a_one_file_page_holds_no_path(tmp_path, monkeypatch):
    shelved = []
    monkeypatch.setattr(zlib, "compress", lambda content, *_, **__: shelved.append(content) or b"")
    page = exports.standalone_html().answer(
        Session(opened(everywhere("/nfs/lovelace/run"), tmp_path).path, False)
    )
    assert GONE.encode() in b"".join(shelved)
    assert b"lovelace" not in page + b"".join(shelved)


def named_by_paths():
    first, second = "/nfs/home/lovelace/in", r"C:\lovelace\w.npy"
    nodes = [
        node("Add", [first, second], "r", "/home/lovelace/net.py:3"),
        node("Relu", "r", "y", "/home/fc/Relu"),
    ]
    stored = [tensor(second, [1, 2, 3]), tensor("/home/lovelace/unused.npy", [1] * 300)]
    return model(nodes, [port(first, ("/Users/lovelace/n", 3))], [port("y", (None, 3))], stored)


def test_a_name_that_is_a_path_is_replaced_wherever_it_is_used(tmp_path):
    copy = copied(named_by_paths(), tmp_path, weights=True)
    onnx.checker.check_model(copy, full_check=True)
    assert b"lovelace" not in copy.SerializeToString()
    assert copy.graph.node[1].name == "/home/fc/Relu"


def test_the_recorded_findings_and_sizes_hold_no_path(tmp_path):
    proto = named_by_paths()
    proto.graph.node.append(node("Resize", "y", "z", "/model.22/Resize", **{"/nfs/home/lovelace/a": 1}))
    lost = proto.graph.initializer.add(name="w", dims=[9], data_type=1, data_location=TensorProto.EXTERNAL)
    lost.external_data.add(key="location", value="file:///nfs/lovelace/w.bin")
    session = Session(opened(proto, tmp_path).path, False)
    exports.stripped(path=str(tmp_path / "copy" / "model.onnx"), weights=False, traces=False).answer(session)
    files = {file.name: file.read_bytes() for file in (tmp_path / "copy").iterdir()}
    assert [name for name, content in files.items() if b"lovelace" in content] == []
    assert len(json.loads(files["original.findings"].partition(b"\n")[2])) >= 3


def test_a_text_file_loses_its_comments(tmp_path):
    path = tmp_path / "model.txtpb"
    onnx.save(model([node("Relu", "x", "y")]), path)
    path.write_text("# /nfs/lovelace/run\n" + path.read_text())
    copy = tmp_path / "copy" / "model.onnx"
    exports.stripped(path=str(copy), weights=True, traces=False).answer(Session(path, False))
    assert b"lovelace" not in copy.read_bytes()
    assert onnx.load(copy).graph.node[0].op_type == "Relu"


def test_a_name_under_a_file_systems_root_is_a_path_and_a_module_called_scratch_is_not(tmp_path):
    nodes = [
        node("Relu", "x", "r", "/gpfs/users/lovelace/Relu"),
        node("Neg", "r", "y", "/scratch/layer1/Neg"),
    ]
    proto = model(nodes)
    helper.set_metadata_props(proto, {"dir": "/gpfs/users/lovelace"})
    copy = copied(proto, tmp_path)
    assert b"lovelace" not in copy.SerializeToString()
    assert copy.graph.node[1].name == "/scratch/layer1/Neg"
