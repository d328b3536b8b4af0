"""The inputs and outputs in the text of `viewer info`."""

import json

import numpy as np

from tests import build
from tests.decoders import decoder
from viewer.cli import main


def test_a_cache_and_the_defaults_are_summarised_but_the_json_lists_every_input(tmp_path, capsys):
    proto = decoder()
    for number in range(4):
        proto.graph.input.insert(0, build.port(f"d{number}"))
        proto.graph.initializer.append(build.tensor(f"d{number}", np.ones((2, 3))))
    path = str(build.save(proto, tmp_path))
    main(["info", path])
    text = capsys.readouterr().out
    inputs = text.partition("\nInputs\n")[2].partition("\n\n")[0]
    assert [" ".join(line.split()) for line in inputs.splitlines()] == [
        "x float32[1, 2, 1, 4]",
        "mask float32[1]",
        "past_key_values.* KV cache of 16 tensors, returned as present.*",
        "16 self-attention float32[1, 2, past, 4]",
        "4 with defaults d3, d2 and 2 more",
    ]
    assert "KV cache of 16 tensors, fed back as past_key_values.*" in text
    main(["info", path, "--json"])
    listed = json.loads(capsys.readouterr().out)["inputs"]
    assert [port["name"] for port in listed] == [port.name for port in proto.graph.input]
