"""import-linter orders the packages. This checks the modules inside each package too."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("viewer", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A cycle raises CycleError, which names its modules.
    assert "viewer.cli" in TopologicalSorter(imports).static_order()
