"""A real server that is killed, loses a worker, or meets unlucky uploads."""

import gzip
from contextlib import ExitStack, closing

from tests.faults.rig import answer, descendants, heavy
from tests.serving import eventually, has_ended
from tests.web.test_run_routes import endless

EDIT = {"edits": [{"edit": "store_shapes"}]}


def test_killed_in_the_middle_of_everything(rig):
    content = heavy().SerializeToString()
    with rig.serving() as server, ExitStack() as connections:
        model, other, looping = (
            "/api/models/" + rig.upload(each)[1]["id"]
            for each in (content, heavy(2).SerializeToString(), endless().SerializeToString())
        )
        secret = rig.ask("POST", f"{model}/shares", {"weights": True})[1]["secret"]
        listed, stored = rig.listed(), rig.stored()

        task = f"{looping}/tasks/" + rig.ask("POST", f"{looping}/runs")[1]["id"]
        rig.arm()
        for request in (
            ("POST", f"{model}/edits", EDIT),
            ("POST", f"{other}/shares", {"weights": True}),
            ("GET", f"/api/models/{secret}/script"),
        ):
            connections.enter_context(closing(rig.send(*request)))
            rig.await_stall()
        for route in ("/api/models", f"{model}/runs"):
            connections.enter_context(closing(rig.send_most_of(content, route)[0]))
        eventually(lambda: len(list(rig.store.glob("uploads/*"))) == 7)
        eventually(lambda: any(rig.store.glob("tasks/*/input-0")))
        assert rig.listed() == listed
        assert any(rig.temporary.iterdir())
        processes = descendants(server.process)
        server.process.kill()
    rig.await_nothing_left(processes)

    with rig.serving():
        assert rig.listed() == listed
        eventually(lambda: rig.stored() == stored)
        assert rig.ask("GET", f"{model}/download") == (200, content)
        assert rig.ask("GET", f"/api/models/{secret}/download") == (200, content)
        assert "Run the model again" in rig.ask("GET", task)[1]["error"]["message"]


def test_a_runtime_and_its_files_end_with_their_worker_and_with_the_server(rig, tmp_path):
    packed = tmp_path / "m.onnx.gz"  # The runtime needs an unpacked copy.
    packed.write_bytes(gzip.compress(heavy().SerializeToString()))
    with rig.serving(packed) as server:
        route = f"/api/models/{rig.listed()[0][0]}/answers/target?target=onnxruntime"
        asking = rig.send("GET", route)
        rig.await_stall()
        [worker] = (each for each in descendants(server.process) if each.children())
        started = worker.children()
        assert any(rig.temporary.glob("*/model.onnx"))
        worker.kill()
        assert answer(asking)[1]["error"]["code"] == "worker_died"
        rig.await_nothing_left(started)

        with closing(rig.send("GET", route)):
            rig.await_stall()
            processes = descendants(server.process)
            server.process.kill()
    rig.await_nothing_left(processes)


def test_unlucky_uploads(rig):
    content = heavy().SerializeToString()
    with rig.serving() as server:
        nothing = rig.stored()
        dropped, _ = rig.send_most_of(content)
        eventually(lambda: any(rig.store.glob("uploads/*/m.onnx")))
        dropped.close()
        eventually(lambda: rig.stored() == nothing)

        twins = [rig.send_most_of(content) for _ in range(2)]
        eventually(lambda: len(list(rig.store.glob("uploads/*/m.onnx"))) == 2)
        for connection, rest in twins:
            connection.send(rest)
        first, second = ("/api/models/" + answer(connection)[1]["id"] for connection, _ in twins)
        assert len({file.stat().st_ino for file in rig.store.glob("uploads/*/m.onnx")}) == 1
        assert rig.ask("DELETE", first)[0] == 200
        assert rig.ask("GET", f"{second}/download") == (200, content)

        rig.arm()
        editing = rig.send("POST", f"{second}/edits", EDIT)
        rig.await_stall()
        assert rig.ask("DELETE", second)[0] == 200
        assert answer(editing)[1]["error"]["code"] == "closed"
        assert (rig.stored(), server.stderr()) == (nothing, "")


def test_deleting_a_model_ends_its_run(rig):
    with rig.serving() as server:
        model = "/api/models/" + rig.upload(endless().SerializeToString())[1]["id"]
        task = f"{model}/tasks/" + rig.ask("POST", f"{model}/runs")[1]["id"]
        eventually(lambda: rig.ask("GET", task)[1]["doing"] != "Starting")
        processes = descendants(server.process)
        rig.ask("DELETE", model)
        rig.await_nothing_left(processes)
        assert all(has_ended(each.pid) for each in descendants(server.process))
        assert (rig.stored(), server.stderr()) == (([], []), "")
