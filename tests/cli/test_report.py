"""What a report tells, and which faces it shows."""

import base64
import io
import re
import resource
import subprocess
from functools import partial

import numpy as np
import pytest
from clips import SOUND, head, stage, write_clip
from PIL import Image


def pictures_in(page):
    return [
        np.asarray(Image.open(io.BytesIO(base64.b64decode(data))))
        for data in re.findall(r"base64,([^\"]*)", page)
    ]


def report_of(facemill, records, *options):
    facemill("report", "-o", "report/", "--existing", "replace", *options, stdin=records)
    return (facemill.folder / "report/index.html").read_text()


@pytest.fixture
def redacted(facemill, samples):
    face = {"box": [177, 117, 175, 217], "score": 0.9}
    photo = {"path": str(samples / "hopper.jpg"), "review": {"state": "approved"}}
    records = [
        photo | {"name": "hidden.jpg", "faces": [face]},
        photo | {"name": "<i>kept\\.jpg", "faces": [face | {"keep": True, "person": "<b>Grace"}]},
        {"path": str(samples / "hopper.jpg"), "search": "normal", "faces": [face]},
    ]
    return facemill("redact", "--style", "solid", "-o", "out/", stdin=records, status=1).records


def shows_the_face(picture):
    return picture[110:250, 160:260].std() > 10


def test_a_redacted_run_shows_no_face_unless_asked(facemill, redacted):
    assert [shows_the_face(p) for p in pictures_in(report_of(facemill, redacted, "--originals"))] == [
        True,
        True,
        False,
        True,
        True,
    ]
    assert [shows_the_face(p) for p in pictures_in(report_of(facemill, redacted))] == [False, False]
    assert pictures_in(report_of(facemill, redacted[2:])) == []
    assert {path.name for path in (facemill.folder / "report").iterdir()} == {"index.html", "SHA256SUMS"}


def test_it_tells_what_happened(facemill, redacted, tmp_path):
    page = report_of(facemill, redacted)
    for words in (
        "not a proof",
        "<td>normal_search</td><td>1<",
        "<td>Approved</td><td>2<",
        "&#60;b&#62;Grace</td><td>marked to keep",
    ):
        assert words in page
    assert "<i>" not in page
    assert not re.search(r"<script|https?:", page)
    checked = subprocess.run(
        ["sha256sum", "-c", "report/SHA256SUMS"], cwd=tmp_path, capture_output=True, check=True
    )
    assert checked.stdout.count(b": OK") == 2
    assert "exists" in facemill("report", "-o", "report/", stdin=redacted, status=2).stderr
    (tmp_path / "out/hidden.jpg").unlink()
    assert "out/hidden.jpg" in facemill("report", "-o", "again/", stdin=redacted, status=1).stderr


def test_rejects_have_their_pictures_and_faces_their_plots(facemill, samples):
    page = report_of(
        facemill,
        facemill(
            "landmarks", samples / "group.jpg", samples / "hopper.jpg", "--faces", "one", status=1
        ).records,
    )
    assert (len(pictures_in(page)), page.count("<svg"), "several_faces" in page) == (1, 5, True)


def test_a_clip_is_shown_by_one_frame(facemill, samples, tmp_path):
    write_clip(
        tmp_path / "a.mp4",
        [stage([], 1)] * 4 + [stage([(head(samples, "hopper"), (100, 60))])] * 4 + [stage([], 2)] * 4,
    )
    page = report_of(facemill, facemill("redact", "a.mp4", "--style", "solid", "-o", "b.mp4").records)
    (picture,) = pictures_in(page)
    assert (picture[110:130, 140:160].max() < 40, "frame 4" in page) == (True, True)


@pytest.mark.parametrize("cause", ["no records", "full disk", "lost output"])
def test_a_report_that_failed_does_not_block_the_next(facemill, tmp_path, cause):
    (tmp_path / "a.png").write_bytes(b"picture")
    sound = [{"path": "x.png", "outputs": [{"step": "resize", "path": "a.png"}]}]
    lost = [{"path": "x.png", "outputs": [{"step": "resize", "path": "b.png"}]}]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (500, 500)) if cause == "full disk" else None
    first = {"no records": [], "full disk": sound, "lost output": lost}[cause]
    status = {"no records": 0, "full disk": 3, "lost output": 1}[cause]
    facemill("report", "-o", "report/", stdin=first, status=status, preexec_fn=limit)
    facemill("report", "-o", "report/", stdin=sound)
    assert sorted(path.name for path in (tmp_path / "report").iterdir()) == ["SHA256SUMS", "index.html"]
    assert (tmp_path / "report/SHA256SUMS").read_text().endswith("  a.png\n")
    facemill("report", "-o", "report/", stdin=sound, status=2)


@pytest.mark.parametrize(("sound", "words"), [("copy", "kept, so voices"), ("drop", "<td>none<")])
def test_a_clip_is_told_in_people_and_seconds_with_what_was_run(facemill, tmp_path, sound, words):
    write_clip(tmp_path / "a.mp4", [stage([])] * 25, SOUND)
    faces = [
        {"box": [9, 9, 40, 40], "track": 0, "person": "Witness"},
        {"box": [99, 9, 40, 40], "track": 1, "person": "Host"},
    ]
    records = [{"path": "a.mp4", "frame": i, "faces": faces[i // 10 :]} for i in range(25)]
    done = facemill(
        "redact", "--style", "solid", "--spare", "Host", "--audio", sound, "-o", "b.mp4", stdin=records
    )
    page = report_of(facemill, done.stdout)
    version = facemill("--version").text.strip()
    assert (
        re.search(r"Date</td><td>20\d\d-\d\d-\d\d", page)
        and f"{version} redact --style solid --spare ..." in page
    )
    assert "<td>1.0 s</td><td>2, for 0.80 s</td><td>1, for 0.40 s</td>" in page
    assert "<td>Host</td><td>spared by name</td><td>0.80 s</td>" in page
    assert words in page and "Witness" not in page
