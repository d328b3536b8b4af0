import onnx
import pytest

from bench.generated import BUILDERS


@pytest.mark.parametrize(
    "name", ["inside_tiny", "external_tiny", "wide", "hub", "tangle", "training", "experts", "inputs"]
)
def test_generated_models_are_valid(name, tmp_path):
    BUILDERS[name]().save(path := tmp_path / "model.onnx", external=name.startswith("external"))
    typed = onnx.shape_inference.infer_shapes(onnx.load(path), check_type=True, strict_mode=True)
    onnx.checker.check_model(typed)


def test_sizes_are_as_named():
    assert len(BUILDERS["nodes_18k"]().graph.node) == 18_000
    for name, size in (("inside_2GB", 2e9), ("external_20GB", 20e9)):
        net = BUILDERS[name]()
        assert len(net.weights) * net.width**2 * 4 == pytest.approx(size, rel=0.01)
