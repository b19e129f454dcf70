"""Where pictures go, and that nothing is lost on the way."""

import io
import json
import subprocess

import pytest
from batches import ALIGN, FACE, SHRINK, Image, codes, photos, picture, tree


def with_faces(path, count):
    return {"path": path, "faces": [FACE] * count}


@pytest.mark.parametrize(
    ("options", "path", "kind"),
    [
        (["-o", "out"], "out/d/x.y_0.jpeg", "JPEG"),
        (["-o", "v1.2", "--format", "png"], "v1.2/d/x.y_0.png", "PNG"),
        (["-o", "out/{face}/{dir}-{stem}.webp"], "out/0/d-x.y.webp", "WEBP"),
        (["-o", "{{s{shard}}}/{file}"], "{s0}/x.y.jpeg", "JPEG"),
        (["-o", "new/one.PNG"], "new/one.PNG", "PNG"),
    ],
)
def test_o_goes_by_spelling(facemill, tmp_path, options, path, kind):
    photos(tmp_path, "d/x.y.jpeg")
    record = facemill(*ALIGN, *options, stdin=[with_faces("d/x.y.jpeg", 1)]).record
    assert record["faces"][0]["outputs"] == [{"step": "align", "path": path}]
    assert set(tree(tmp_path)) == {"d/x.y.jpeg", path}
    assert Image.open(tmp_path / path).format == kind


def test_stdout_takes_one_picture_and_stderr_only_failures(facemill):
    result = facemill(*SHRINK, "-", "-o", "-", stdin=picture(kind="PNG"))
    assert (Image.open(io.BytesIO(result.stdout)).size, result.stderr) == ((16, 16), "")
    failed = facemill(*SHRINK, "-", "-o", "-", "--quiet", stdin=picture()[:700], status=1)
    assert (failed.stdout, failed.stderr.count("\n")) == (b"", 1)


def test_a_destination_for_one_picture_refuses_none_or_several(facemill, tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg")
    for count, code in [(0, "no_face"), (2, "several_faces")]:
        assert codes(facemill(*ALIGN, "-o", "x.jpg", stdin=[with_faces("a.jpg", count)], status=1)) == [code]
    assert "several inputs" in facemill(*SHRINK, ".", "-o", "x.jpg", status=2).stderr
    assert set(tree(tmp_path)) == {"a.jpg", "b.jpg"}


def test_no_face_skips_copies_or_fails(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    given = [with_faces("a.jpg", 0)]
    assert codes(facemill(*ALIGN, "-o", "skip", stdin=given)) == ["no_face"]
    assert codes(facemill(*ALIGN, "-o", "copy", "--no-face", "copy", stdin=given)) == ["no_face"]
    assert (
        facemill(*ALIGN, "-o", "fail", "--no-face", "fail", stdin=given, status=1).record["status"]
        == "rejected"
    )
    assert tree(tmp_path) == {"a.jpg": picture(), "copy/a.jpg": picture()}


def test_each_step_of_a_chain_may_write(facemill, tmp_path):
    np = pytest.importorskip("numpy")
    photos(tmp_path, "a.jpg", "b.jpg")
    given = [with_faces("a.jpg", 2), "missing.jpg", with_faces("b.jpg", 1)]
    result = facemill(
        *ALIGN, "-o", "c", "--format", "png", "+", "normalize", "-o", "t.npy", stdin=given, status=1
    )
    outputs = [face["outputs"] for record in result.records for face in record["faces"]]
    stack = np.load(tmp_path / "t.npy")
    assert [tensor["row"] for _, tensor in outputs] == [0, 1, 2] == list(range(len(stack)))
    for crop, tensor in outputs:
        pixels = np.asarray(Image.open(tmp_path / crop["path"])).transpose(2, 0, 1)
        np.testing.assert_allclose(stack[tensor["row"]], pixels / 255, atol=1e-5)


@pytest.mark.parametrize("first", ["detect", "landmarks"])
def test_a_pipe_gives_what_a_chain_does(facemill, tmp_path, samples, models, first):
    models("face_landmark.tflite")
    photos(tmp_path, "faceless.jpg")
    inputs = (samples / "group.jpg", "faceless.jpg")
    chained = facemill(first, *inputs, "+", *ALIGN, "-o", "chained")
    piped = facemill(*ALIGN, "-o", "piped", stdin=facemill(first, *inputs).stdout)
    assert piped.text.replace('"piped/', '"chained/') == chained.text
    assert tree(tmp_path / "piped") == tree(tmp_path / "chained") != {}


def test_a_stack_refuses_another_shape(facemill, tmp_path):
    np = pytest.importorskip("numpy")
    photos(tmp_path, "in/a.jpg", "in/c.jpg")
    (tmp_path / "in/b.jpg").write_bytes(picture(size=(8, 8)))
    assert codes(facemill("normalize", "in", "-o", "t.npy", status=1)) == ["ok", "shape_mismatch", "ok"]
    assert np.load(tmp_path / "t.npy").shape == (2, 3, 32, 32)


def test_an_existing_output_is_refused_kept_or_replaced(facemill, tmp_path):
    photos(tmp_path, "a.jpg", "out/a_1.jpg")
    before = tree(tmp_path / "out")

    def run(*more, status=0):
        return facemill(*ALIGN, "-o", "out", *more, stdin=[with_faces("a.jpg", 2)], status=status)

    refused = run(status=1).record
    assert "--existing" in refused["error"]["message"]
    assert (tree(tmp_path / "out"), refused["faces"][0]["outputs"]) == (before, [])
    run("--existing", "skip")
    assert tree(tmp_path / "out").items() > before.items()
    run("--existing", "replace")
    assert Image.open(tmp_path / "out/a_1.jpg").size == (16, 16)


@pytest.mark.parametrize("existing", ["fail", "skip", "replace"])
def test_of_two_inputs_with_one_output_the_first_wins(facemill, tmp_path, existing):
    photos(tmp_path, "fast/x.jpg")
    (tmp_path / "x.jpg").write_bytes(picture(size=(1200, 600)))
    result = facemill(
        *SHRINK, "x.jpg", "fast/x.jpg", "-o", "out", "--existing", existing, "--threads", "4", status=1
    )
    assert codes(result) == ["ok", "duplicate"]
    assert Image.open(tmp_path / "out/x.jpg").size == (16, 8)


def test_faces_that_would_share_a_name_leave_no_file(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    result = facemill(*ALIGN, "-o", "{stem}.png", stdin=[with_faces("a.jpg", 2)], status=1)
    assert "{face}" in result.record["error"]["message"]
    assert set(tree(tmp_path)) == {"a.jpg"}


def test_an_input_is_never_overwritten(facemill, tmp_path):
    photos(tmp_path, "in/a.png", "in/a.jpg")
    (tmp_path / "link").symlink_to("in")
    before = tree(tmp_path / "in")
    replacing = (*SHRINK, "-o", "link/{stem}.jpg", "--existing", "replace")
    for inputs, lines in [
        (["in"], []),
        (["in/a.png", "in/a.jpg"], []),
        ([], ["in/a.png", {"path": "in/a.jpg"}]),
    ]:
        assert codes(facemill(*replacing, *inputs, stdin=lines, status=1)) == ["overwrites_input"] * 2
    assert tree(tmp_path / "in") == before


def test_a_name_that_cannot_be_written_fails_alone(facemill, tmp_path):
    photos(tmp_path, "a.jpg", "out/file")
    given = [{"path": "a.jpg", "name": name} for name in ["x" * 300, "file/a.jpg", "fine.jpg"]]
    assert codes(facemill(*SHRINK, "-o", "out", stdin=given, status=1)) == ["unwritable", "unwritable", "ok"]


def test_files_of_the_whole_run_are_not_lost_either(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    facemill(*SHRINK, "a.jpg", "-o", "x.tar", "--records", "r")
    before = tree(tmp_path)
    facemill(*SHRINK, "a.jpg", "-o", "out", "--records", "r", status=2)
    facemill(*SHRINK, "a.jpg", "-o", "x.tar", "--records", "r", "--existing", "skip", status=2)
    facemill(*SHRINK, "x.tar", "-o", "x.tar", "--existing", "replace", status=2)
    with (tmp_path / "r").open() as records:
        command = facemill.command(*SHRINK, "-o", "out", "--records", "r", "--existing", "replace")
        assert (
            subprocess.run(command, stdin=records, cwd=tmp_path, capture_output=True, check=False).returncode
            == 2
        )
    assert tree(tmp_path) == before


def test_a_closed_pipe_ends_the_run_quietly(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    (tmp_path / "list").write_text("".join(f'{{"path":"a.jpg","name":"{i}"}}\n' for i in range(100_000)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        (tmp_path / "list").open() as lines,
        subprocess.Popen(facemill.command(*SHRINK, "-o", "out"), cwd=tmp_path, stdin=lines, **pipes) as run,
    ):
        run.stdout.readline()
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == (b"", 141)
    assert not list((tmp_path / "out").glob(".*"))


def test_little_memory_and_many_threads_change_nothing(facemill, tmp_path):
    photos(tmp_path, *(f"in/{i}.jpg" for i in range(40)))
    usual = facemill(*SHRINK, "in", "-o", "x.tar", "--stats")
    shard = (tmp_path / "x.tar").read_bytes()
    tight = facemill(
        *SHRINK, "in", "-o", "x.tar", "--existing", "replace", "--max-memory", "1", "--threads", "7"
    )
    assert (tight.stdout, (tmp_path / "x.tar").read_bytes()) == (usual.stdout, shard)
    assert all(word in usual.stderr for word in ["decoders:", "peak memory:", "resize", "encode"])


def test_records_on_stderr_follow_what_a_log_holds(facemill, samples, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    command = facemill.command(
        *SHRINK, samples / "hopper.jpg", "-q", "-o", "x.png", "--records", "/dev/stderr"
    )
    with log.open("a") as appended:
        subprocess.run(command, stderr=appended, cwd=tmp_path, check=True)
    assert log.read_text().startswith('earlier\n{"v":1,')


def test_a_record_that_comes_round_again_lists_each_file_once(facemill, samples):
    first = facemill(*SHRINK, samples / "hopper.jpg", "-o", "out")
    again = facemill(*SHRINK, "-o", "out", "--existing", "replace", stdin=first.stdout)
    assert again.record["outputs"] == first.record["outputs"]


def test_an_earlier_failure_is_told_as_one(facemill):
    first = facemill(*SHRINK, "missing.jpg", "-o", "out", status=1)
    again = facemill(*SHRINK, "-o", "out", stdin=first.stdout, status=1)
    assert "failed earlier" not in first.stderr
    assert "failed earlier: missing.jpg" in again.stderr
    assert again.stdout == first.stdout


@pytest.mark.parametrize(
    "name", ["x.tar.xz", "x.tar.bz2", "x.PDF", "x.parquet", "x.mp3", "x.7z", "x/{stem}.pdf"]
)
def test_a_kind_of_file_that_is_not_written_is_refused(facemill, tmp_path, name):
    assert "not written" in facemill(*SHRINK, *photos(tmp_path, "a.jpg"), "-o", name, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


@pytest.mark.parametrize("name", ["x.pdf/", "shoot.2024", "crops.v2", "faces.aligned"])
def test_a_folder_may_have_a_dot(facemill, tmp_path, name):
    facemill(*SHRINK, *photos(tmp_path, "a.jpg"), "-o", name)
    assert (tmp_path / name / "a.jpg").is_file()


def test_skip_keeps_a_records_file_and_adds_to_it(facemill, tmp_path):
    for name in "abc":
        Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.png")
    reviewed = '{"path": "./b.png", "faces": [], "review": {"state": "approved"}}\r\n'
    failed = '{"path":"c.png","status":"error","error":{"code":"not_found","message":"gone"}}\n'
    others = '{"path":"other.png"}\nmy notes\n'
    (tmp_path / "r").write_bytes((reviewed + failed + others + '{"path":"a.p').encode())
    for _ in range(2):
        facemill(*SHRINK, "a.png", "b.png", "c.png", "-o", "out", "--records", "r", "--existing", "skip")
        a, b, c, *rest = (tmp_path / "r").read_bytes().decode().splitlines(keepends=True)
        assert (b, "".join(rest)) == (reviewed, others)
        assert [json.loads(line)["status"] for line in (a, c)] == ["ok", "ok"]
