"""Faces through time: gaps, cuts, smoothing, edited records, people and the best crops."""

import json
import subprocess
import sys

import numpy as np
import pytest
from batches import FACE
from clips import SOUND, frames_of, head, is_black_at, probe, stage, times_of, write_clip
from PIL import Image, ImageFilter


@pytest.fixture
def hopper(samples, models):
    models("yunet")
    return head(samples, "hopper")


@pytest.fixture
def collins(samples):
    return head(samples, "astronaut")


@pytest.fixture
def known(samples, models, tmp_path):
    models("face_recognition_sface_2021dec_int8bq.onnx")
    (tmp_path / "known").mkdir()
    (tmp_path / "known/Grace.jpg").symlink_to(samples / "hopper.jpg")
    return ("--people", "known", "--spare", "Grace", "--style", "solid")


def tracks_of(records):
    return [[face["track"] for face in record["faces"]] for record in records]


def centres_of(records):
    return np.array(
        [np.add(r["faces"][0]["box"][:2], np.divide(r["faces"][0]["box"][2:], 2)) for r in records]
    )


def test_a_track_bridges_frames_in_which_the_face_is_hidden(facemill, hopper, tmp_path):
    board = Image.new("RGB", hopper.size, "grey")
    write_clip(
        tmp_path / "a.mp4", [stage([(board if 8 <= i < 13 else hopper, (20 + 5 * i, 60))]) for i in range(20)]
    )
    records = facemill("detect", "a.mp4").records
    assert tracks_of(records) == [[0]] * 20
    assert ["score" in r["faces"][0] for r in records] == [not 8 <= i < 13 for i in range(20)]
    assert np.abs(np.diff(centres_of(records)[:, 0]) - 5).max() < 3


def test_a_track_reaches_back_to_where_its_face_came_in(facemill, hopper, tmp_path):
    blurred = [hopper.filter(ImageFilter.GaussianBlur(max(0, 14 - 1.5 * i))) for i in range(16)]
    write_clip(tmp_path / "a.mp4", [stage([(face, (-50 + 8 * i, 60))]) for i, face in enumerate(blurred)])
    records = facemill("detect", "a.mp4").records
    assert tracks_of(records) == [[0]] * 16
    assert "score" not in records[0]["faces"][0]
    assert abs(centres_of(records)[0, 0]) < 20


def test_tracks_end_at_cuts(facemill, hopper, collins, tmp_path):
    shots = [stage([(hopper, (100, 60))], 1), stage([(collins, (100, 60))], 2), stage([], 3)]
    write_clip(tmp_path / "a.mp4", [shot for shot in shots for _ in range(6)])
    assert tracks_of(facemill("detect", "a.mp4").records) == [[0]] * 6 + [[1]] * 6 + [[]] * 6


@pytest.mark.parametrize(("step", "field"), [("detect", "keypoints"), ("landmarks", "landmarks")])
def test_points_shake_less_than_in_photos_and_do_not_lag(facemill, hopper, tmp_path, step, field):
    write_clip(tmp_path / "a.mp4", [stage([(hopper, (20 + 7 * i, 60))]) for i in range(22)])
    facemill("resize", "a.mp4", "--size", 320, "-o", "stills/{frame}.png")
    stills = facemill(step, *(f"stills/{i}.png" for i in range(22))).records
    motion = np.array([[[7 * i, 0]] for i in range(22)])
    smooth, raw = (
        (np.array([r["faces"][0][field] for r in records]) - motion)[3:-3]
        for records in (facemill(step, "a.mp4").records, stills)
    )
    assert np.diff(smooth, axis=0).std() < 0.6 * np.diff(raw, axis=0).std()
    assert np.abs((smooth - raw).mean((0, 1))).max() < 0.5


def test_edited_records_are_obeyed(facemill, hopper, tmp_path):
    write_clip(tmp_path / "a.mp4", [stage([(hopper, (40, 60))])] * 6)
    records = facemill("detect", "a.mp4", "--search", "thorough").records
    records[2]["faces"][0]["keep"] = True
    records[4]["faces"].append({"box": [230, 30, 40, 40]})
    records[4]["note"] = "mine"
    done = facemill("redact", "--style", "solid", "-o", "b.mp4", stdin=records[::-1]).records
    frames = frames_of(tmp_path / "b.mp4")
    assert [is_black_at(frame, 90, 120) for frame in frames] == [i != 2 for i in range(6)]
    assert [is_black_at(frame, 250, 50) for frame in frames] == [i == 4 for i in range(6)]
    assert done[4]["note"] == "mine"
    for wrong, code in [
        (records[1:], "incomplete"),
        (records + records[:1], "bad_record"),
        ([*records, records[0] | {"frame": 6}], "bad_record"),
    ]:
        assert facemill("redact", "-o", "c.mp4", stdin=wrong, status=1).record["error"]["code"] == code
    assert facemill("crop", "-o", "one.jpg", stdin=[{"path": "a.mp4", "frame": 3}]).record["time"] == 0.12


def test_a_pass_holds_for_a_whole_track(facemill, hopper, collins, known, tmp_path):
    faces = [hopper.filter(ImageFilter.GaussianBlur(4)) if 8 <= i < 12 else hopper for i in range(21)]
    write_clip(tmp_path / "a.mp4", [stage([(face, (20, 60)), (collins, (190, 60))]) for face in faces])
    records = facemill("redact", "a.mp4", *known, "-o", "b.mp4").records
    assert all(
        not is_black_at(frame, 70, 120) and is_black_at(frame, 240, 120)
        for frame in frames_of(tmp_path / "b.mp4")
    )
    assert all(
        [(f["person"], f["spare"]) for f in r["faces"] if "person" in f] == [("Grace", "spared")]
        for r in records
    )
    assert not any("embedding" in face for record in records for face in record["faces"])
    facemill("redact", "--style", "solid", "-o", "c.mp4", stdin=records)
    assert all(is_black_at(frame, 70, 120) for frame in frames_of(tmp_path / "c.mp4"))


@pytest.mark.parametrize("how", ["cross", "meet and turn back", "dissolve"])
def test_a_pass_is_never_handed_over(facemill, hopper, collins, known, tmp_path, how):
    places = [210 - 7 * (i if how == "cross" or i < 14 else 28 - i) for i in range(29)]
    frames = [stage([(hopper, (220 - x, 60)), (collins, (x, 60))]) for x in places]
    stranger = list(enumerate(places))
    if how == "dissolve":
        frames = [
            stage([(Image.blend(hopper, collins, np.clip(i / 4 - 4, 0, 1)), (100, 60))]) for i in range(29)
        ]
        stranger = [(i, 100) for i in range(20, 29)]
    write_clip(tmp_path / "a.mp4", frames)
    facemill("redact", "a.mp4", *known, "-o", "b.mp4")
    written = frames_of(tmp_path / "b.mp4")
    assert [i for i, x in stranger if not is_black_at(written[i], x + 50, 120)] == []
    assert not is_black_at(written[0], 150 if how == "dissolve" else 60, 120)


def test_best_keeps_the_sharpest_of_each_track(facemill, hopper, collins, tmp_path):
    def soft(face, i, sharp):
        return face if i in sharp else face.filter(ImageFilter.GaussianBlur(1.5))

    write_clip(
        tmp_path / "a.mp4",
        [
            stage([(soft(hopper, i, (2, 7)), (20, 60)), (soft(collins, i, (4, 5)), (190, 60))])
            for i in range(10)
        ],
    )
    facemill("align", "a.mp4", "--best", 2, "--size", 64, "-o", "x/{track}/{frame}.jpg")
    assert sorted(sorted(path.stem for path in track.iterdir()) for track in (tmp_path / "x").iterdir()) == [
        ["2", "7"],
        ["4", "5"],
    ]


@pytest.mark.parametrize("step", ["align", "crop"])
def test_a_steady_clip_of_each_face(facemill, hopper, collins, tmp_path, step):
    shots = [
        stage([(face, (70 + 6 * i, 70))], seed)
        for seed, face in enumerate([hopper, collins])
        for i in range(10)
    ]
    write_clip(tmp_path / "a.mp4", shots, SOUND)
    records = facemill(step, "a.mp4", "--size", 96, "-o", "x/{track}.mp4").records
    assert [(r["frame"], o["path"]) for r in records for o in r["outputs"]] == [
        (9, "x/0.mp4"),
        (19, "x/1.mp4"),
    ]
    for path in (tmp_path / "x").iterdir():
        assert times_of(path) == pytest.approx(np.arange(10) * 0.04)
        assert float(probe(path)["streams"][1]["duration"]) == pytest.approx(0.4, abs=0.05)
        assert np.abs(np.diff(frames_of(path)[:, 36:64, 34:62].astype(int), axis=0)).mean() < 5
    assert "{track}" in facemill(step, "a.mp4", "--size", 96, "-o", "y.mp4", status=2).stderr


def test_whoever_takes_a_spared_face_s_place_is_covered(facemill, hopper, collins, known, tmp_path):
    shown = [hopper] * 6 + [collins] * 3 + [hopper] * 6
    write_clip(tmp_path / "a.mp4", [stage([(face, (100, 60))]) for face in shown])
    records = facemill("redact", "a.mp4", *known, "-o", "b.mp4").records
    assert tracks_of(records) == [[0]] * 6 + [[1]] * 3 + [[2]] * 6
    covered = [is_black_at(frame, 150, 120) for frame in frames_of(tmp_path / "b.mp4")]
    assert covered == [face is collins for face in shown]


def test_wide_pixels_are_searched_as_they_are_shown(facemill, hopper, tmp_path):
    frames = [stage([(hopper, (100, 60))])]
    write_clip(tmp_path / "square.mp4", frames)
    write_clip(tmp_path / "wide.mp4", frames, "-vf scale=80:240,setsar=4")
    square, wide = (facemill("detect", name).record["faces"][0]["box"] for name in ("square.mp4", "wide.mp4"))
    assert np.multiply(wide, [4, 1, 4, 1]) == pytest.approx(square, abs=7)


def test_a_face_s_clip_is_split_at_gaps_and_short_pieces_are_left_out(facemill, tmp_path):
    write_clip(tmp_path / "a.mp4", [stage([])] * 16, SOUND)
    shown = {0: [*range(5), 6, *range(9, 16)], 1: [3, 4]}
    given = [
        {"path": "a.mp4", "frame": i, "faces": [FACE | {"track": t} for t, own in shown.items() if i in own]}
        for i in range(16)
    ]

    def lengths(folder, *options):
        done = facemill("align", "--size", 32, *options, "-o", folder + "/{track}.mp4", stdin=given)
        return {path.stem: len(times_of(path)) for path in (tmp_path / folder).iterdir()}, done.records

    assert lengths("all")[0] == {"0": 5, "0-2": 1, "0-3": 7, "1": 2}
    kept, records = lengths("long", "--min-length", "0.2s")
    assert kept == {"0": 5, "0-2": 7}
    assert [(r["frame"], face["reason"]) for r in records for face in r["dropped"]] == [
        (frame, "too_short") for frame in (3, 4, 6)
    ]
    assert "visible" in facemill("redact", "a.mp4", "--min-length", "1s", "-o", "b.mp4", status=2).stderr


def test_a_face_s_clip_is_even_where_its_source_is_not(facemill, tmp_path):
    uneven = "-vf select=not(between(n\\,4\\,7)) -fps_mode passthrough"
    write_clip(tmp_path / "a.mp4", [stage([])] * 16, uneven)
    given = [{"path": "a.mp4", "frame": i, "faces": [FACE | {"track": 0}]} for i in range(12)]
    facemill("align", "--size", 32, "-o", "x/{track}.mp4", stdin=given)
    assert times_of(tmp_path / "x/0.mp4") == pytest.approx(np.arange(16) * 0.04)


def test_labelled_clips(facemill, data, models, tmp_path):
    """Not the clips that docs/video.md reports."""
    models("centerface.onnx")
    tools = data.parent / "video"
    if not tools.is_dir():
        pytest.skip("there are no video tools beside FACEMILL_TEST_DATA")

    def run(tool, *arguments, stdin=b""):
        return subprocess.run(
            [sys.executable, tools / tool, *arguments],
            input=stdin,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout

    run("make-clips", data / "detect", ".", "--clips", "1", "--seed", "2")
    facemill("redact", "clip-0.mp4", "--style", "solid", "-o", "b.mp4")
    cover = json.loads(run("score-clips", "cover", "clip-0.mp4", "b.mp4"))
    tracks = json.loads(
        run("score-clips", "tracks", "clip-0.mp4", stdin=facemill("detect", "clip-0.mp4").stdout)
    )
    assert cover["covered"] >= 0.99
    assert cover["changed_elsewhere"] <= 0.015
    assert tracks["switches"] <= 3
    assert tracks["merges"] == 0


def test_cluster_sorts_whole_clips(facemill, hopper, known, tmp_path):
    write_clip(tmp_path / "a.mp4", [stage([(hopper, (40, 60))])] * 3)
    assert [r["faces"][0]["person"] for r in facemill("cluster", "a.mp4", "-o", "p/").records] == ["p0"] * 3
    assert (tmp_path / "p/p0/a.mp4").read_bytes() == (tmp_path / "a.mp4").read_bytes()


def test_edited_crops_go_back_into_their_frames(facemill, hopper, tmp_path):
    write_clip(tmp_path / "a.mp4", [stage([(hopper, (110, 60))])] * 3)
    records = facemill("align", "a.mp4", "--size", 64, "-o", "crops/").records
    Image.new("RGB", (64, 64)).save(tmp_path / "crops/a_1_0.jpg")
    facemill("composite", "--from", "crops/", "-o", "b.mp4", stdin=records)
    assert [is_black_at(frame, 160, 120) for frame in frames_of(tmp_path / "b.mp4")] == [False, True, False]
