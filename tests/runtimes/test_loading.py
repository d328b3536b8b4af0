from contextlib import closing

from viewer.runtimes import loader
from viewer.supervisor import parent


def test_no_thread_waits_on_descriptor_0_while_a_runtime_is_imported(tmp_path, monkeypatch):
    # On Windows such a thread blocks the loading of NumPy's DLL.
    (tmp_path / "openvino.py").write_text(
        "import os, stat\n__version__ = 'pipe' if stat.S_ISFIFO(os.fstat(0).st_mode) else 'no pipe'\n"
    )
    monkeypatch.setattr(parent, "_BOOT", f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {parent._BOOT}")
    with closing(loader.Loader("openvino", 60)) as started:
        assert started.version == "no pipe"
