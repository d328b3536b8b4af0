"""The provider that ran each node. The kernels have the names that ONNX Runtime gives them on a device."""

from tests.build import model, node, save
from tests.profile.profiled import answer, device_profile
from viewer.queries.profiling import profile_file
from viewer.queries.session import Session

CPU, QNN = "CPUExecutionProvider", "QNNExecutionProvider"
COMPILED = (f"{QNN}_QNN_123_1_0", "QNN_123_1", QNN)


def chain(folder, *op_types):
    values = ["x", *(f"t{at}" for at in range(1, len(op_types))), "y"]
    nodes = [
        node(op, f"{values[at]} x" if op in ("MatMul", "Add") else values[at], values[at + 1], op.lower())
        for at, op in enumerate(op_types)
    ]
    return save(model(nodes), folder)


def placed(path, *kernels):
    nodes = answer(path, device_profile(*kernels))["placement"]["nodes"]
    return {each["name"]: (each["provider"], each["inferred"]) for each in nodes}


def test_only_nodes_with_a_kernel_are_placed_when_nothing_was_compiled(tmp_path):
    path, cuda = chain(tmp_path, "MatMul", "Relu", "Erf"), "CUDAExecutionProvider"
    found = placed(path, ("matmul", "MatMul", cuda), ("erf", "Erf", CPU))
    assert found == {"matmul": (cuda, False), "erf": (CPU, False)}
    assert answer(path, device_profile(("erf", "Erf", CPU)))["placement"] is None


def test_the_nodes_of_a_compiled_kernel_are_inferred_and_the_text_says_so(tmp_path):
    path, kernels = chain(tmp_path, "MatMul", "Erf", "Relu"), (COMPILED, ("erf", "Erf", CPU))
    assert placed(path, *kernels) == {"matmul": (QNN, True), "erf": (CPU, False), "relu": (QNN, True)}
    request = profile_file(content=device_profile(*kernels), name="p.json", top=10)
    text = request.answer(Session(path, False)).decode()
    assert ["10", "us", "50.0%", "0", "2", "1", QNN] in [line.split() for line in text.splitlines()]
    assert "They are inferred" in text
    assert "Erf on CPU" in text


def test_a_node_that_a_cpu_kernel_may_have_absorbed_is_unknown(tmp_path):
    path = chain(tmp_path, "MatMul", "Add", "Relu", "Erf")
    found = placed(path, COMPILED, ("matmul", "FusedGemm", CPU))
    assert found == {"matmul": (CPU, False), "add": (None, False), "relu": (None, False), "erf": (QNN, True)}
    found = placed(path, COMPILED, ("Gelu", "Gelu", CPU))
    assert [name for name, (provider, _) in found.items() if provider] == ["matmul"]


def test_two_compiling_providers_leave_their_nodes_unknown(tmp_path):
    other = ("NnapiExecutionProvider_NNAPI_9_0_1", "NNAPI_9_0", "NnapiExecutionProvider")
    assert set(placed(chain(tmp_path, "Erf", "Relu"), COMPILED, other).values()) == {(None, False)}
