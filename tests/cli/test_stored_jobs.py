"""What earlier releases stored opens whole. The jobs in fixtures/jobs-v1 lack their last two records."""

import shutil
import tarfile

import numpy as np
import pytest
from batches import SHRINK, photos, read_records, tree
from clips import frames_of, is_black_at

PARTS = "resize in --size 8 -o parts/set-{part}.tar --max-samples 2 + normalize -o parts/x.npy"
FACES = (
    "segment in --background white --what person + crop --size 16 --max-padded 1 -o models/out/ "
    "+ redact + embed"
)


@pytest.fixture
def resume(facemill, root, tmp_path):
    shutil.copytree(root / "tests/fixtures/jobs-v1", tmp_path, dirs_exist_ok=True)
    return lambda job, command, **options: facemill(
        *command.split(), "--records", f"{job}/records", "--resume", **options
    )


def members(folder):
    names = []
    for path in sorted(folder.glob("*.tar")):
        with tarfile.open(path) as tar:
            names.append(tar.getnames())
    return names


def test_the_earliest_journal(facemill, root, tmp_path, check_record):
    """The fixture is a run over three records of which only the first was written, but all outputs."""
    shutil.copytree(root / "tests/fixtures/run", tmp_path, dirs_exist_ok=True)
    photos(tmp_path, "b.jpg", "c.jpg", "small/c.jpg")
    given = (tmp_path / "given.jsonl").read_bytes()
    result = facemill(*SHRINK, "-o", "small", "--records", "records.jsonl", "--resume", stdin=given)
    assert "3 ok, 0 no face, 0 rejected, 0 errors; 1 done before" in result.stderr
    for record, before in zip(
        read_records(tmp_path / "records.jsonl"), read_records(tmp_path / "given.jsonl"), strict=True
    ):
        check_record(record)
        assert record == before | {"outputs": [{"step": "resize", "path": f"small/{before['path']}"}]}


def test_the_records_of_a_clip(facemill, resume, tmp_path):
    given = read_records(tmp_path / "clip.jsonl")
    done = facemill("redact", "--style", "solid", "-o", "hidden.mp4", stdin=given).records
    assert [record["faces"] for record in done] == [record["faces"] for record in given]
    assert [is_black_at(frame, 44, 40) for frame in frames_of(tmp_path / "hidden.mp4")] == [True] * 4


def test_a_stack_of_embeddings(facemill, resume, tmp_path):
    shutil.rmtree(tmp_path / "in")
    done = facemill("cluster", stdin=read_records(tmp_path / "stack.jsonl")).records
    assert [record["faces"][0]["person"] for record in done] == ["p1", "p0", "p0", "p1", "p0"]


def test_a_video_run(resume, tmp_path):
    first = (tmp_path / "video/out/a.mp4").read_bytes()
    for before in (4, 8):
        assert f"{before} done before" in resume("video", "resize a.mp4 b.mp4 --size 32 -o video/out/").stderr
    assert (tmp_path / "video/records.resume").read_text().startswith("facemill-resume 2 ")
    assert (tmp_path / "video/out/a.mp4").read_bytes() == first
    assert len(frames_of(tmp_path / "video/out/b.mp4")) == 4


def test_tar_parts_and_a_stack(resume, tmp_path):
    whole, rows = members(tmp_path / "parts"), np.load(tmp_path / "parts/x.npy")
    assert "3 done before" in resume("parts", PARTS).stderr
    assert members(tmp_path / "parts") == whole == [["0.jpg", "1.jpg"], ["3.jpg", "4.jpg"], ["5.jpg"]]
    assert np.load(tmp_path / "parts/x.npy") == pytest.approx(rows, abs=0.01)


def test_a_refused_job_keeps_its_journal(resume, tmp_path):
    before = tree(tmp_path)
    assert "other steps" in resume("parts", PARTS.replace("8", "9"), status=2).stderr
    assert tree(tmp_path) == before


def test_files_that_an_earlier_release_passed_over_are_taken_in(resume, tmp_path):
    (tmp_path / "in/2.ppm").write_bytes(b"P6 1 1 255 abc")
    assert "6 ok" in resume("parts", PARTS).stderr
    assert [name[0] for part in members(tmp_path / "parts") for name in part] == list("012345")
    assert len(np.load(tmp_path / "parts/x.npy")) == 6


@pytest.mark.parametrize(("job", "command"), [("detect", "detect in"), ("models", FACES)])
def test_a_job_that_began_before_better_models_were_installed(resume, models, tmp_path, job, command):
    for name in (
        "face_detection_yunet_2023mar.onnx",
        "face_landmarker_v2.task",
        "modnet.onnx",
        "centerface.onnx",
    ):
        models(name)
    assert "3 done before" in resume(job, command).stderr
    fields = ("detector", "landmarker", "segmenter")
    assert len({tuple(map(record.get, fields)) for record in read_records(tmp_path / job / "records")}) == 1
