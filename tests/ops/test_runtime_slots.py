from viewer.ops.docs import runtime_schemas
from viewer.ops.runtime_slots import runtime_parameters


def test_the_table_agrees_with_the_installed_runtime():
    own = {name: found for (domain, name), found in runtime_schemas().items() if domain == "com.microsoft"}
    assert len(own) > 100
    for name, (schema, *_) in own.items():
        for is_input, parameters in ((True, schema.inputs), (False, schema.outputs)):
            names, _ = runtime_parameters("com.microsoft", name, is_input=is_input)
            assert names == [parameter.name for parameter in parameters], "Run scripts/runtime_slots.py"
