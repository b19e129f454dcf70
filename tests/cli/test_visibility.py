"""Who stays visible under redact, and what may be shown or named afterwards."""

import json

import pytest
from clips import ffmpeg, frames_of
from pictures import Image, noise, pixels
from reviewing import reviewing
from test_report import pictures_in, report_of
from test_review import picture

SOLID = ("--style", "solid", "--color", "magenta")
LARGE, SMALL = {"id": 0, "box": [8, 8, 30, 30]}, {"id": 1, "box": [70, 20, 16, 16]}


@pytest.fixture
def photo(tmp_path):
    """Its faces are patches of noise."""
    Image.fromarray(noise(48, 96, 3)).resize((96, 48)).save(tmp_path / "a.png")
    return {"path": "a.png", "faces": [LARGE | {"person": "Guest"}, SMALL | {"person": "Witness"}]}


def shown(frame):
    """Whether the large and the small face are not painted over."""
    return [
        bool(abs(frame[y, x, :3].astype(int) - [255, 0, 255]).max() > 40) for x, y in [(23, 23), (78, 28)]
    ]


def redact(facemill, records, *options, folder="public"):
    done = facemill("redact", *SOLID, *options, "-o", folder, stdin=records)
    return done.record, shown(pixels(facemill.folder / folder / "a.png", "RGB"))


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("reason", ["min_size", "not_largest", "not_best", "repeat", "other_person", "mine"])
def test_a_face_that_an_earlier_command_dropped_is_covered(facemill, photo, reason):
    record = photo | {"faces": [LARGE], "dropped": [SMALL | {"reason": reason, "visible": True}]}
    done, visible = redact(facemill, [record], "--min-size", 20)
    assert visible == [False, False]
    assert "visible" not in done["dropped"][0]


def test_a_dropped_face_without_a_box_is_an_error(facemill, photo):
    record = photo | {"dropped": [{"id": 2, "reason": "mine"}]}
    assert "no box" in facemill("redact", "-o", "public", stdin=[record], status=1).record["error"]["message"]


@pytest.mark.parametrize("filter", [("--min-size", 20), ("--faces", "largest"), ("--person", "Guest")])
def test_a_filter_leaves_faces_visible_in_its_own_command_alone(facemill, photo, filter):
    first, visible = redact(facemill, [photo], *filter)
    assert visible == [False, True]
    assert (
        f"dropped for {first['dropped'][0]['reason']}</td><td>1 face<"
        in report_of(facemill, [first]).split("Who stays")[1]
    )
    second, visible = redact(facemill, [first], folder="final")
    assert visible == [False, False]
    assert "None of the faces" in report_of(facemill, [second])
    assert [output["path"] for output in second["outputs"]] == ["final/a.png"]


def test_spare_goes_by_names_that_somebody_gave(facemill, photo):
    photo["faces"][1]["distance"] = 0.1
    done, visible = redact(facemill, [photo], "--spare", "Guest,Witness")
    assert (visible, [face["spare"] for face in done["faces"]]) == ([True, False], ["spared", "unproven"])
    assert redact(facemill, [done], folder="later")[1] == [False, False]
    assert (
        "no face has such a name" in facemill("redact", "--spare", "Gest", "-o", "slip", stdin=[photo]).stderr
    )
    facemill("redact", "a.png", "--spare", "Guest", "-o", "other", status=2)


def test_spare_in_a_clip_that_was_redacted_before(facemill, photo, tmp_path):
    ffmpeg("-loop 1 -i", tmp_path / "a.png", "-frames:v 2 -pix_fmt yuv420p", tmp_path / "a.mp4")
    frames = [photo | {"path": "a.mp4", "frame": number} for number in (0, 1)]
    first = facemill("redact", *SOLID, "--spare", "Guest", "-o", "first.mp4", stdin=frames).records
    second = facemill("redact", *SOLID, "-o", "second.mp4", stdin=first).records
    assert [shown(frame) for frame in frames_of(tmp_path / "first.mp4")] == [[True, False]] * 2
    assert [shown(frame) for frame in frames_of(tmp_path / "second.mp4")] == [[False, False]] * 2
    assert [output["path"] for record in second for output in record["outputs"]] == ["second.mp4"]


def test_review_shows_a_spared_face_and_approving_keeps_it(facemill, photo):
    draft, _ = redact(facemill, [photo], "--spare", "Guest", folder="draft")
    with reviewing(facemill, [draft, draft], *SOLID) as review:
        assert shown(picture(review, "record=0&side=96&redacted=1")) == [True, False]
        assert [face["spared"] for face in review.get("record?index=0")["faces"]] == [True, False]
        review.edit("keep", record=1, face=0, visible=False)
        for record in (0, 1):
            review.edit("approve", record=record)
        approved, corrected = review.records
    assert redact(facemill, [approved], folder="approved")[1] == [True, False]
    assert redact(facemill, [corrected], folder="corrected")[1] == [False, False]
    # The draft shows a face that this record hides.
    assert pictures_in(report_of(facemill, [corrected])) == []


def test_review_takes_a_dropped_face_up_again(facemill, photo):
    with reviewing(facemill, [photo | {"faces": [], "dropped": [SMALL | {"reason": "min_size"}]}]) as review:
        review.edit("add", record=0, box=SMALL["box"])
        assert (len(review.records[0]["faces"]), review.records[0]["dropped"]) == (1, [])


def test_a_report_knows_of_a_redaction_that_another_step_follows(facemill, photo, tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/taken.png").touch()
    earlier = {"outputs": [{"step": "cluster", "path": "people/Witness/a.png"}]}
    words = ("redact", *SOLID, "--spare", "Guest", "+", "resize", "--size", "96x48", "-o", "web")
    records = facemill(*words, stdin=[photo | earlier, photo | {"name": "taken.png"}], status=1).records
    assert [record["redacted"] for record in records] == [True, True]
    page = report_of(facemill, records)
    (result,) = pictures_in(page)
    assert result[15:30, 15:30].std() < 10 and not shown(result)[1]
    assert "Guest</td><td>spared by name" in page and "Witness" not in page


def test_records_of_the_first_release_count_as_redacted(facemill, photo):
    done, _ = redact(facemill, [photo])
    del done["redacted"]
    assert [shown(each) for each in pictures_in(report_of(facemill, [done]))] == [[False, False]]


def test_sidecars_and_paths_name_only_visible_faces(facemill, photo, tmp_path):
    for face in photo["faces"]:
        face |= {"embedding": [0.6, 0.8], "nickname": face["person"], "not_person": ["Witness"]}
    options = ("--spare", "Guest", "--sidecar", "-o", "out/{person}/{file}")
    facemill("redact", *options, stdin=[photo | {"embedder": "sface"}])
    assert files_in(tmp_path / "out") == ["Guest/a.json", "Guest/a.png"]
    text = (tmp_path / "out/Guest/a.json").read_text()
    guest, hidden = json.loads(text)["faces"]
    assert (guest["person"], hidden.keys(), "Witness" in text) == ("Guest", {"id", "box"}, False)


def test_a_later_command_starts_from_the_redacted_picture(facemill, photo, tmp_path):
    done, _ = redact(facemill, [photo])
    for folder, options, wanted in [("safe", [], False), ("asked", ["--originals"], True)]:
        facemill("resize", "--size", "96x48", *options, "-o", folder, stdin=[done])
        assert shown(pixels(tmp_path / folder / "a.png", "RGB")) == [wanted] * 2
    refused = facemill("resize", "--size", 9, "-o", "none", stdin=[done | {"outputs": []}], status=1)
    assert refused.record["error"]["code"] == "redacted"


def test_export_and_albums_take_the_redacted_picture(facemill, photo, tmp_path):
    for face, embedding in zip(photo["faces"], ([1, 0], [0, 1]), strict=True):
        face["embedding"] = embedding
    done, _ = redact(facemill, [photo | {"embedder": "sface"}], "--spare", "Guest")
    for options, visible in [([], False), (["--originals"], True)]:
        folder = tmp_path / str(visible)
        facemill("export", "--to", "yolo", *options, "-o", folder / "set", stdin=[done])
        facemill("cluster", *options, "-o", folder / "people", stdin=[done])
        assert files_in(folder / "people") == ["Guest/a.png", "Witness/a.png"][: 1 + visible]
        assert [shown(pixels(path, "RGB")) for path in folder.rglob("*.png")] == [[True, visible]] * (
            2 + visible
        )
        text = facemill("export", "--to", "csv", *options, stdin=[done]).text
        assert ("Guest" in text, "Witness" in text) == (True, visible)


def test_redact_does_not_put_up_with_the_stand_in(facemill, models, photo, tmp_path):
    (tmp_path / "models").mkdir()
    for name in ("face_detection_full_range_sparse.tflite", "face_landmark.tflite"):
        (tmp_path / "models" / name).symlink_to(models(name))
    env = {"FACEMILL_MODELS": tmp_path / "models", "XDG_CACHE_HOME": tmp_path}
    found = facemill("detect", "a.png", "--search", "thorough", env=env).records
    for records in (["a.png"], found):
        said = facemill("redact", "-o", "public", stdin=records, env=env, status=3).stderr
        assert "models fetch yunet" in said and "--detector blazeface" in said
    assert not list(tmp_path.glob("public/*.png"))
    facemill("redact", "a.png", "--detector", "blazeface", "-o", "named", env=env)
    facemill("redact", "-o", "given", stdin=[photo], env=env)
