"""Detect a file's kind from its first bytes, and explain what to do when it cannot be opened."""

from __future__ import annotations

import re
from pathlib import Path

from viewer.sources.text import decode_text, wide_encoding

HEAD = 4096
"""The number of leading bytes that `sniff` needs."""

TEXT_FORMS = frozenset({"json", "prototext", "syntax"})
ARCHIVES = frozenset({"zip", "gzip", "tar"})
READABLE = TEXT_FORMS | {"onnx", "protobuf"}

_WRONG_FILE = "Open the model's own file; if this should be it, download or export it again."
_UNPACK = "Unpack it and open the model inside."
_FROM_TORCH = "Load the model in PyTorch and export it with torch.onnx.export."
_EXPLANATIONS = {
    "empty": "is empty. The download or export may have failed: fetch or export it again.",
    "lfs": "is a Git LFS pointer, not the model itself. Run `git lfs pull` in its repository, "
    "or download the file from the repository's web page.",
    "html": "is an HTML page, not a model. The link probably led to a page about the file: "
    "use its raw or download link.",
    "pytorch": f"is a PyTorch file, not ONNX. {_FROM_TORCH}",
    "pickle": "is a Python pickle, as PyTorch and scikit-learn save, not ONNX. "
    "Export the model with torch.onnx.export or skl2onnx.",
    "safetensors": "is a safetensors file, which holds weights and no graph. "
    "Export the model with `optimum-cli export onnx` or torch.onnx.export.",
    "gguf": "is a GGUF file, not ONNX. Export the original model with `optimum-cli export onnx`.",
    "tensorrt": "is a TensorRT engine, which only TensorRT can read. Open the .onnx file that it was built "
    "from, or list its layers with `trtexec --loadEngine=FILE --dumpLayerInfo`.",
    "coreml": "is a Core ML model, not ONNX. Open it in Xcode, or export the original model to ONNX.",
    "executorch": f"is an ExecuTorch program, not ONNX. {_FROM_TORCH}",
    "tflite": "is a TFLite model. Open it on its own, or give it the extension .tflite.",
    "keras": "is a Keras or HDF5 file, not ONNX. "
    "Load it in Keras and call model.export('model.onnx', format='onnx').",
    "tensorflow": "is a TensorFlow model, not ONNX. Convert it with `python -m tf2onnx.convert`, "
    "using --saved-model or --graphdef.",
    "ort": "is in ONNX Runtime's .ort format. Open it on its own, or give it the extension .ort.",
    "numpy": "is a NumPy array, not a model. Open the .onnx file instead.",
    **dict.fromkeys(ARCHIVES, f"is an archive within an archive. {_UNPACK}"),
    "packed": f"is an archive of a kind that is not read. {_UNPACK}",
    "json": f"is JSON, but not an ONNX model. {_WRONG_FILE}",
    "text": f"is text, but not an ONNX model in protobuf text, JSON or ONNX's syntax. {_WRONG_FILE}",
    "unknown": "is not an ONNX model, nor an .ort, OpenVINO IR or TFLite one. "
    "If it holds a model's weights, open the .onnx or .xml file that goes with it.",
}
_MAGIC = (
    (0, b"GGUF", "gguf"),
    (4, b"TFL3", "tflite"),
    (4, b"ORTM", "ort"),
    (4, b"ET12", "executorch"),
    (0, b"\x89HDF\r\n", "keras"),
    (0, b"\x93NUMPY", "numpy"),
    (0, b"\x1f\x8b", "gzip"),
    (0, b"7z\xbc\xaf", "packed"),
    (0, b"Rar!\x1a", "packed"),
    (0, b"\xfd7zXZ", "packed"),
    (4, b"1AY&SY", "packed"),
    (0, b"\x28\xb5\x2f\xfd", "packed"),
    (0, b"\x80\x02\x8a\x0a\x6c\xfc\x9c", "pytorch"),
)
_SIZE = rb"[\x80-\xff]{0,5}[\x00-\x7f]"
# A SavedModel is a version, then field 2 holding messages; in ONNX that field is a plain name.
_SAVED_MODEL = re.compile(rb"\x08\x01\x12" + _SIZE + rb"(\x0a" + _SIZE + rb"[\x0a\x12\x22]|\x12)")
# Core ML starts in the same way, with an input: its name, then its type or its description.
_CORE_ML = re.compile(
    rb"\x08[\x01-\x1f]\x12%s\x0a%s\x0a.[ -~]+(\x1a|\x12%s[ -~\x1a])" % (_SIZE, _SIZE, _SIZE), re.DOTALL
)
_ENGINE = (b"ptrt", b"ftrt")
# A GraphDef starts with a node: a name, then an operator.
_GRAPH_DEF = re.compile(rb"\x0a" + _SIZE + rb"\x0a.[\w./-]+\x12.[A-Z]\w+[\x1a\x22\x2a]", re.DOTALL)
_MODEL_TAGS = b"\x08\x12\x1a\x22\x28\x32\x3a\x42\x72\xa2\xca\xd2"

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")
_PREAMBLE = re.compile(r"(?:[\s\ufeff]++|(?:#|//|```)[^\r\n]*+)*+")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
# The closing quote is optional. Otherwise each escaped quote would start a new search for one.
_FIELD = re.compile(rf'"(\w+)"\s*:|{_STRING}?|(?:#|//)[^\r\n]*|\b(\w++)\s*[:{{<]')
# ONNX's text syntax starts with a header, a graph's name and inputs, or a tensor's type and values.
_SYNTAX = re.compile(
    rf'<\s*(?:>|\w+\s*:)|(?:[\w.]+|{_STRING})\s*\([^()]*(?:\)\s*(?:=>|<)|$)|(?P<tensor>\w+\s*\[[\d\s,]*\][\s\w"=]*\{{)'
)
_TENSORFLOW = re.compile(r'node\s*\{\s*name:\s*"[^"]*"\s*op:|saved_model_schema_version')
# The top-level fields that only one message has, by their JSON names in lower case.
_OWN_FIELDS = {
    "model": "irversion opsetimport producername producerversion modelversion graph functions",
    "graph": "node initializer sparseinitializer input output valueinfo",
    "tensor": "dims datatype rawdata floatdata int32data int64data doubledata uint64data stringdata",
    "sequence": "elemtype tensorvalues sparsetensorvalues sequencevalues",
}
_MESSAGE_OF = {field: message for message, fields in _OWN_FIELDS.items() for field in fields.split()}
_SHARED_FIELDS = frozenset({"name", "docstring", "domain", "metadataprops", "key", "value"})


def sniff(head: bytes) -> str:
    """Detect the kind of a file from its first bytes.

    "onnx" means only that the file starts like a binary ModelProto. "protobuf" means that it starts like
    another ONNX message, such as a graph or a tensor.
    """
    if not head:
        return "empty"
    # In ONNX, the producer's name is at the offset where other formats have their magic number.
    has_producer = head[0] == 0x08 and head[2:3] == b"\x12"
    for offset, magic, kind in _MAGIC:
        if head.startswith(magic, offset) and not has_producer:
            return kind
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        # The first member's name identifies a PyTorch file, even a truncated one.
        first = head[30 : 30 + int.from_bytes(head[26:28], "little")]
        return "pytorch" if first.endswith(b"/data.pkl") and b".onnx" not in head else "zip"
    if head.startswith(b"ustar", 257) and re.match(rb"[0-7 ]{6}", head[148:154]):
        return "tar"
    if head[:1] == b"\x80" and head[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05"):
        return "pickle"
    if head.startswith(b"\0\0\0\0{", 4):
        return "safetensors"
    # Ultralytics puts JSON, with its length, before the engine.
    after_json = 4 + int.from_bytes(head[:4], "little") if head[4:6] == b'{"' else 0
    if head.startswith(_ENGINE, after_json) and b"\0" in head:
        return "tensorrt"
    if _CORE_ML.match(head):
        return "coreml"
    if _SAVED_MODEL.match(head) or _GRAPH_DEF.match(head):
        return "tensorflow"
    if (text := head_text(head)) is not None:
        return text_kind(text)
    return "onnx" if head[0] in _MODEL_TAGS else "protobuf" if head[0] in b"\x0a\x10\x2a" else "unknown"


def explain(name: str, kind: str) -> str:
    """Explain why a file of this kind cannot be opened, and give the next step."""
    return f"{name} {_EXPLANATIONS[kind]}"


def explain_folder(folder: Path) -> str | None:
    """Do the same for a folder that is one model, as Core ML and TensorFlow save. Otherwise return None."""
    if folder.suffix.lower() in (".mlpackage", ".mlmodelc"):
        return explain(folder.name, "coreml")
    return explain(folder.name, "tensorflow") if any(folder.glob("saved_model.pb*")) else None


def head_text(head: bytes) -> str | None:
    """Decode the first bytes of a file, or return None if the file is binary."""
    # Only the ASCII characters show the kind of a file, so UTF-8 is good enough for Windows-1252 too.
    text = decode_text(head) if wide_encoding(head) else head.decode("utf-8-sig", "replace")
    # The last character may be cut in half.
    text = text.rstrip("\x1a").removesuffix("\ufffd")
    return None if _CONTROL.search(text) or text.count("\ufffd") * 8 > len(text) else text


def text_kind(text: str) -> str:
    """Classify text as lfs, html, tensorflow, json, syntax (ONNX's text syntax), prototext or plain text."""
    start = _start(text)
    if start.startswith("version https://git-lfs"):
        return "lfs"
    if re.match(r"<(!doctype html|html|head|body|!--|\?xml)", start, re.IGNORECASE):
        return "html"
    if start.startswith("{"):
        return "json"
    if _TENSORFLOW.match(start):
        return "tensorflow"
    if _SYNTAX.match(start):
        return "syntax"
    return "prototext" if _FIELD.match(start) and message_kind(start) else "text"


def message_kind(text: str) -> str | None:
    """Return the message that the text holds: model, graph, tensor or sequence.

    The first field that only one of those messages has decides.
    """
    if syntax := _SYNTAX.match(_start(text)):
        return "tensor" if syntax["tensor"] else "model" if syntax[0][0] == "<" else "graph"
    for found in _FIELD.finditer(text):
        field = (found[1] or found[2] or "").replace("_", "").lower()
        if field and field not in _SHARED_FIELDS:
            return _MESSAGE_OF.get(field)
    return None


def _start(text: str) -> str:
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() if preamble else 0 :][:65536]
