from viewer.inspector.stack_traces import parse_trace


def test_a_python_trace():
    text = 'File "a.py", line 3, in forward\n    y = f(x)\n        ^^^^\n'
    text += '  File "C:\\b.py", line 9, in f\n    return x'
    assert parse_trace(text) == [("a.py", 3, "forward", "y = f(x)"), ("C:\\b.py", 9, "f", "return x")]


def test_a_torchscript_trace_is_turned_outermost_first():
    frames = parse_trace("/n/net.py(12): forward\n<ipython-input-4>(2): <module>\n")
    assert frames == [("<ipython-input-4>", 2, "<module>", ""), ("/n/net.py", 12, "forward", "")]


def test_prose_is_no_trace():
    assert parse_trace('See\nFile "a.py", line 3, in f') == []
