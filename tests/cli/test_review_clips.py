"""The review server's part in playing a clip, and in editing its tracks."""

import json
import signal

import pytest
from clips import SOUND, ffmpeg, frames_of, is_black_at, probe
from reviewing import counting_clip, frame_records, reviewing


def face(track, x=20, **fields):
    return {"box": [x, 20, 40, 40], "score": 0.9, "track": track} | fields


def tracks_of(review):
    return [[face["track"] for face in record["faces"]] for record in review.records]


@pytest.mark.parametrize(
    ("header", "part"),
    [
        (None, slice(None)),
        ("bytes=0-", slice(None)),
        ("bytes=10-19", slice(10, 20)),
        ("bytes=990-99999999", slice(990, None)),
        ("bytes=-5", slice(-5, None)),
    ],
)
def test_ranges_of_a_clip_are_served(facemill, tmp_path, header, part):
    whole = counting_clip(tmp_path / "a.mp4").read_bytes()
    with reviewing(facemill, frame_records("a.mp4", [[]])) as review:
        response = review.request("clip?record=0", **({"Range": header} if header else {}))
        assert (response.status, response.body) == (206 if header else 200, whole[part])
        start, stop, _ = part.indices(len(whole))
        assert response.getheader("Content-Range") == (header and f"bytes {start}-{stop - 1}/{len(whole)}")
        assert response.getheader("Cache-Control") == "no-store"


@pytest.mark.parametrize(
    "header", ["bytes=99999999-", "bytes=20-10", "bytes=-0", "bytes=0-1,5-6", "lines=1-2"]
)
def test_ranges_that_the_clip_lacks_are_refused(facemill, tmp_path, header):
    counting_clip(tmp_path / "a.mp4")
    with reviewing(facemill, frame_records("a.mp4", [[]])) as review:
        assert review.request("clip?record=0", Range=header).status == 416
        assert review.get("state")["items"] == 1


def test_the_guards_hold_for_clips_and_proxies(facemill, samples, tmp_path):
    counting_clip(tmp_path / "a.mp4")
    (tmp_path / "notes.mp4").write_text("private notes")
    records = [
        *frame_records("a.mp4", [[]]),
        *frame_records("notes.mp4", [[]]),
        {"path": str(samples / "hopper.jpg")},
    ]
    with reviewing(facemill, records) as review:
        for route in ("clip", "proxy", "player"):
            assert review.request(f"/{route}?record=0").status == 403
            assert review.request(f"{route}?record=0", Host="rebound.example").status == 403
            assert review.request(f"{route}?record=0", Origin="http://site.example").status == 403
            for query in ("record=1", "record=2", "record=3", "path=a.mp4"):
                response = review.request(f"{route}?{query}")
                assert response.status == 400 and b"private" not in response.body


@pytest.mark.parametrize(
    ("name", "codecs", "is_playable"),
    [
        ("a.mp4", "", True),
        ("a.mkv", "", True),
        ("a.mp4", "-c:v libx265 -x265-params log-level=none", False),
        ("a.mp4", "-c:a ac3", False),
        ("a.ts", "-c:v libx264", False),
        ("a.avi", "", False),
    ],
)
def test_a_proxy_starts_at_any_frame_has_sound_and_is_never_stored(
    facemill, tmp_path, monkeypatch, name, codecs, is_playable
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = frames_of(counting_clip(tmp_path / name, SOUND.replace("d=1", "d=2"), codecs))
    with reviewing(facemill, facemill("detect", name).stdout) as review:
        assert review.get("player?record=0")["isPlayable"] == is_playable
        proxy = review.request("proxy?record=17&speed=4", Range="bytes=0-").body
        assert sorted(path.name for path in tmp_path.iterdir()) == [name, "found.jsonl"]
    (tmp_path / "proxy.mp4").write_bytes(proxy)
    assert [stream["codec_name"] for stream in probe(tmp_path / "proxy.mp4")["streams"]] == ["h264", "aac"]
    assert frames_of(tmp_path / "proxy.mp4").mean((1, 2, 3)) == pytest.approx(
        source[17:].mean((1, 2, 3)), abs=2
    )


def test_a_redacted_proxy_follows_the_edits(facemill, tmp_path):
    ffmpeg("-f lavfi -i color=gray:s=1280x720:d=0.4", tmp_path / "a.mp4")
    with reviewing(
        facemill, frame_records("a.mp4", [[face(0), face(1, 200)]] * 10), "--style", "solid"
    ) as review:
        review.edit("keep", record=0, track=1, whole=True, visible=True)
        (tmp_path / "proxy.mp4").write_bytes(review.request("proxy?record=0&redacted=1").body)
    assert [
        (is_black_at(frame, 30, 30), is_black_at(frame, 165, 30))
        for frame in frames_of(tmp_path / "proxy.mp4")
    ] == [(True, False)] * 10


def test_a_proxy_under_way_does_not_keep_the_review_from_ending(facemill, tmp_path):
    ffmpeg("-f lavfi -i color=gray:s=64x64:d=600 -preset ultrafast", tmp_path / "a.mp4")
    with (
        reviewing(facemill, frame_records("a.mp4", [[]])) as review,
        review.streaming("proxy?record=0") as response,
    ):
        assert len(response.read(500)) == 500
        review.process.send_signal(signal.SIGINT)
        assert review.process.wait(30) == 0


def test_the_timeline_has_each_track_and_doubtful_moment(facemill):
    frames = [[face(0, person="Ann", keep=i >= 90)] for i in range(100)]
    for i in (*range(10, 20), *range(22, 30)):
        frames[i].insert(0, face(1, 100, box=[100, 20, 20, 20], score=0.4 if i == 25 else 0.9))
    for i in range(40, 60):
        del frames[i][0]["score"]
    with reviewing(facemill, frame_records("a.mp4", frames)) as review:
        timeline = review.get("timeline?item=0")
    assert [(track["person"], track["spans"], track["face"]) for track in timeline["tracks"]] == [
        ("Ann", [[0, 89, False], [90, 99, True]], 0),
        ("", [[10, 19, False], [22, 29, False]], 0),
    ]
    assert [(doubt["frame"], doubt["why"].split()[-1]) for doubt in timeline["doubts"]] == [
        (9, "frame"),
        (20, "gap"),
        (25, "score"),
        (30, "before"),
        (52, "while"),
        (90, "visible"),
    ]


def test_tracks_are_split_and_joined(facemill):
    frames = [[face(0, keep=True), face(5, 200)]] * 3 + [[], []] + [[face(1, 50)]] * 2
    with reviewing(facemill, frame_records("a.mp4", frames)) as review:
        assert "within the track" in review.edit("split", record=0, track=0, status=400)
        assert "not one face" in review.edit("join", record=0, track=5, other=0, status=400)
        review.edit("join", record=0, track=1, other=0)
        assert tracks_of(review) == [[0, 5]] * 3 + [[0]] * 4
        faces = [record["faces"][0] for record in review.records]
        assert [face["box"][0] for face in faces] == [20, 20, 20, 30, 40, 50, 50]
        assert [face.get("keep", False) for face in faces] == [True] * 3 + [False] * 4
        assert review.edit("split", record=2, track=0)["track"] == 6
        assert tracks_of(review) == [[0, 5]] * 2 + [[6, 5]] + [[6]] * 4
        review.edit("undo")
        review.edit("undo")
        assert json.dumps(review.records) == json.dumps(frame_records("a.mp4", frames))
