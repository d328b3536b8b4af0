"""A save replaces a data file or a weights file only if the old output alone reads it."""

import gzip
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

import viewer
from tests.writers import Writer, filled_model, number_in
from viewer.edit.draft import Draft
from viewer.edit.save import save
from viewer.errors import ViewerError
from viewer.formats.onnx import read

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


@pytest.fixture(params=Writer.KINDS)
def writer(request, tmp_path):
    return Writer(request.param, tmp_path)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_usual_names_stay_however_often_it_is_written(writer):
    # A program that mentions the side file does not read it as a model does.
    (notes := writer.folder / "upload.py").write_text(f'upload("{writer.side.name}")')
    for number in (1, 2, 3):
        writer.write(number)
        assert (number_in(writer.output), writer.files()) == (number, {writer.output, writer.side, notes})


@pytest.mark.parametrize("keep", [os.rename, shutil.copy, os.link])
def test_an_output_kept_under_another_name_keeps_its_weights(writer, keep):
    writer.write(1)
    keep(writer.output, best := writer.output.with_stem("best"))
    for number in (2, 3):
        writer.write(number)
        assert (number_in(best), number_in(writer.output)) == (1, number)
        assert writer.files() == {best, writer.side, writer.output, writer.second_side}


@pytest.mark.parametrize("has_output", [False, True])
def test_a_strangers_file_with_the_usual_name_stays(writer, has_output):
    if has_output:
        writer.output.write_bytes(b"# Written by hand.")
    writer.side.write_bytes(b"Darknet")
    writer.write(1)
    assert (writer.side.read_bytes(), number_in(writer.output)) == (b"Darknet", 1)


def test_a_file_put_over_a_scripts_weights_is_not_the_scripts(tmp_path):
    (writer := Writer("export", tmp_path)).write(1)
    writer.side.write_bytes(b"Darknet")
    writer.write(2)
    assert (writer.side.read_bytes(), number_in(writer.output)) == (b"Darknet", 2)


def test_a_name_that_another_model_lacks_is_not_filled(writer):
    writer.write(1)
    writer.output.rename(writer.output.with_stem("best"))
    writer.side.unlink()
    writer.write(2)
    assert (writer.side.exists(), number_in(writer.output)) == (False, 2)


@pytest.mark.parametrize("spelling", ["{}", "./{}", pytest.param("link", marks=posix)])
def test_a_different_model_that_reads_the_side_file_is_spared(writer, spelling):
    writer.write(1)
    proto = onnx.load(filled_model(writer.folder.parent / "m.onnx", 1), load_external_data=False)
    proto.graph.initializer[0].external_data[0].value = spelling.format(writer.side.name)
    (writer.folder / "other.bak").write_bytes(proto.SerializeToString())
    if spelling == "link":
        (writer.folder / "link").symlink_to(writer.side.name)
    before = writer.side.read_bytes()
    writer.write(2)
    assert (writer.side.read_bytes(), number_in(writer.output)) == (before, 2)


@pytest.mark.parametrize(
    ("kind", "name"), [("edit", "best.textproto"), ("script", "best.textproto"), ("edit", "best.onnx.gz")]
)
def test_a_copy_in_another_form_is_spared(tmp_path, kind, name):
    (writer := Writer(kind, tmp_path)).write(1)
    if name.endswith(".gz"):
        (writer.folder / name).write_bytes(gzip.compress(writer.output.read_bytes()))
    else:
        onnx.save(onnx.load(writer.output, load_external_data=False), writer.folder / name)
    before = writer.side.read_bytes()
    writer.write(2)
    assert (writer.side.read_bytes(), number_in(writer.output)) == (before, 2)


def test_a_copy_made_during_verification_is_spared(tmp_path):
    (writer := Writer("edit", tmp_path)).write(1)
    draft, best = Draft(read(filled_model(tmp_path / "m.onnx", 2))), writer.folder / "best.onnx"
    save(draft, writer.output, approve=lambda _: shutil.copy(writer.output, best))
    assert (number_in(best), number_in(writer.output)) == (1, 2)


def test_the_functions_report_the_name_that_they_took(tmp_path):
    filled_model(out := tmp_path / "model.onnx", 1, "model.onnx.data").rename(best := tmp_path / "best.onnx")
    other = filled_model(tmp_path / "other.onnx", 2)
    assert viewer.save(other, out).files == (out, tmp_path / "model.onnx.2.data")
    assert (number_in(best), number_in(out)) == (1, 2)
    # Now the input shares its data file with the old output.
    shutil.copy(best, out)
    viewer.extract(best, out, outputs=["y"], verify=False)
    assert number_in(best) == 1


def test_data_that_nothing_reads_any_more_goes_unless_the_user_named_it(tmp_path):
    (writer := Writer("edit", tmp_path)).write(1)
    draft = Draft(read(filled_model(tmp_path / "m.onnx", 2, None)))
    save(draft, writer.output)
    assert writer.files() == {writer.output}
    filled_model(writer.output, 3, "mine.bin")
    save(draft, writer.output)
    assert writer.files() == {writer.output, writer.folder / "mine.bin"}


@posix
def test_a_link_to_the_output_follows_it(writer):
    writer.write(1)
    (latest := writer.output.with_stem("latest")).symlink_to(writer.output.name)
    writer.write(2)
    assert (number_in(writer.output), writer.files()) == (2, {writer.output, writer.side, latest})


@posix
def test_an_output_that_is_a_link_leaves_its_target_whole(writer):
    writer.write(1)
    writer.output.symlink_to(first := writer.output.rename(writer.output.with_stem("first")))
    writer.write(2)
    assert (number_in(first), number_in(writer.output)) == (1, 2)


@posix
def test_modes_are_kept_and_a_new_side_file_is_no_more_open(writer):
    writer.write(1)
    writer.output.chmod(0o640)
    writer.side.chmod(0o600)
    writer.write(2)
    assert (mode(writer.output), mode(writer.side)) == (0o640, 0o600)
    writer.output.chmod(0o600)
    shutil.copy(writer.output, writer.output.with_stem("best"))
    writer.write(3)
    assert (mode(writer.output), mode(writer.second_side)) == (0o600, 0o600)


@posix
def test_read_only_files_stay(writer):
    writer.write(1)
    writer.output.chmod(0o444)
    with pytest.raises((ViewerError, SystemExit), match="read-only"):
        writer.write(2)
    assert (number_in(writer.output), writer.files()) == (1, {writer.output, writer.side})
    writer.output.chmod(0o644)
    writer.side.chmod(0o444)
    before = writer.side.read_bytes()
    writer.write(2)
    assert (writer.side.read_bytes(), number_in(writer.output)) == (before, 2)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")
def test_the_owner_and_group_are_kept(writer):
    writer.write(1)
    for file in writer.files():
        os.chown(file, 1234, 5678)
    writer.write(2)
    assert {(file.stat().st_uid, file.stat().st_gid) for file in writer.files()} == {(1234, 5678)}


def test_the_script_spares_files_named_like_unfinished_ones(tmp_path):
    writer = Writer("script", tmp_path)
    mine = [file.with_name(f"{file.name}.partial") for file in (writer.output, writer.side)]
    for file in mine:
        file.write_bytes(b"mine")
    writer.write(1)
    assert [file.read_bytes() for file in mine] == [b"mine"] * 2


@posix
def test_saves_at_the_same_time_do_not_mix(tmp_path):
    writer = Writer("edit", tmp_path)
    saves = [writer.prepare(number) for number in range(4)]
    with ThreadPoolExecutor(4) as threads:
        for _ in range(3):
            list(threads.map(lambda each: each(writer.output), saves))
            assert number_in(writer.output) in range(4)
            assert writer.files() == {writer.output, writer.side}
