"""The byte tree and the profile name a group as the picture does."""

from tests.models import real_model
from viewer.cost.byte_tree import byte_tree
from viewer.formats.onnx import read
from viewer.grouping import Structure
from viewer.ir import Keys
from viewer.ir.instances import NodeInstance
from viewer.profile.report import _modules

KEY, NAME = "m:model.decoder.Range, Tile, …", "attention mask and positions"


def test_a_group_has_the_name_of_its_box():
    source = read(real_model("whisper_decoder"))
    keys = Keys(source.model)
    structure = Structure(source.model, keys)
    parts = [byte_tree(source, keys, structure).root]
    for part in parts:
        parts += part.children
    assert [part.name for part in parts if part.key == KEY and part.kind == "module"] == [NAME]
    times = _modules({NodeInstance(node): 1.0 for node in source.model.main.nodes}, structure)
    assert [row.name for row in times if row.key == KEY] == [NAME]
