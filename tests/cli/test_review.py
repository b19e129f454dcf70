"""The review server: what it saves, what it shows, and whom it turns away."""

import io
import json
import signal
import tarfile
from pathlib import Path

import numpy as np
import pytest
from clips import ffmpeg, frames_of
from PIL import Image
from reviewing import reviewing

FACE = {"id": 0, "box": [177, 117, 175, 217], "score": 0.9}


@pytest.fixture
def photo(samples):
    return {"path": str(samples / "hopper.jpg"), "status": "ok", "width": 512, "height": 600, "faces": [FACE]}


def picture(review, query):
    response = review.request(f"picture?{query}")
    assert response.status == 200, response.body
    return np.asarray(Image.open(io.BytesIO(response.body))).astype(int)


def test_an_edit_changes_nothing_else(facemill, photo):
    points = {"keypoints": [[200, 200]] * 5, "zebra": 1, "pose": {"yaw": 1}, "apple": [1.5]}
    mine = {"z": 12345678901234567, "a": "é"} | photo | {"faces": [FACE | points]}
    lines = [
        "\ufeff",
        json.dumps(photo, indent=None, separators=(" , ", " : ")),
        "\r\n\r\n",
        json.dumps(mine),
        "\r\n",
    ]
    with reviewing(facemill, "".join(lines).encode()) as review:
        review.path.chmod(0o600)
        review.edit("move", record=1, face=0, box=[170, 110, 180, 220.126])
        review.process.kill()
        assert review.path.read_bytes().startswith("".join(lines[:3]).encode())
        saved = review.records[1]
        assert list(saved) == [*mine, "review"]
        assert (saved["z"], saved["review"]["state"]) == (mine["z"], "edited")
        assert list(saved["faces"][0].items()) == [
            ("id", 0),
            ("box", [170, 110, 180, 220.13]),
            ("zebra", 1),
            ("apple", [1.5]),
        ]
        assert review.path.stat().st_mode & 0o777 == 0o600


def test_undo_restores_every_byte(facemill, photo):
    with reviewing(facemill, [photo]) as review:
        before = review.path.read_bytes()
        review.edit("remove", record=0, face=0)
        assert review.records[0]["status"] == "no_face"
        review.edit("add", record=0, box=[1, 2, 30, 40])
        assert review.records[0]["status"] == "ok"
        review.edit("undo")
        review.edit("undo")
        assert review.path.read_bytes() == before
        assert "nothing to undo" in review.edit("undo", status=400)


def test_only_an_approval_that_stands_is_trusted(facemill, photo):
    with reviewing(facemill, [photo | {"search": "normal", "name": f"{i}.jpg"} for i in range(3)]) as review:
        review.edit("approve", record=0)
        review.edit("approve", record=1)
        review.edit("keep", record=1, face=0, visible=True)
        done = facemill("redact", "-o", "out/", stdin=review.records, status=1)
        assert [record["status"] for record in done.records] == ["ok", "rejected", "rejected"]
        assert "review" not in facemill("detect", stdin=review.records[:1]).record


def test_what_others_wrote_is_not_overwritten(facemill, photo):
    with reviewing(facemill, [photo]) as review:
        assert "another run" in facemill("review", "found.jsonl", "--no-open", status=2).stderr
        assert "another tab" in review.edit("approve", record=0, revision=7, status=409)
        review.path.write_text("theirs")
        assert "changed by something else" in review.edit("approve", record=0, status=409)
        review.process.send_signal(signal.SIGINT)
        assert review.process.wait() == 0
        assert {path.name: path.read_text() for path in facemill.folder.iterdir()} == {
            "found.jsonl": "theirs"
        }


@pytest.mark.parametrize(
    "change",
    [
        {"do": "add", "box": [900, 900, 10, 10]},
        {"do": "add", "box": [1, 1, 0, 10]},
        {"do": "add", "box": "wide"},
        {"do": "move", "face": 5, "box": [1, 1, 9, 9]},
        {"do": "name", "face": 0, "person": "a\nb"},
        {"do": "approve", "record": 1},
        {"do": "approve", "record": -1},
        {"do": "shred", "face": 0},
    ],
    ids=str,
)
def test_a_wrong_edit_is_refused(facemill, photo, change):
    with reviewing(facemill, [photo, {"path": "x", "status": "error"}]) as review:
        before = review.path.read_bytes()
        review.edit(status=400, **{"record": 0} | change)
        assert review.path.read_bytes() == before


def test_guards(facemill, photo):
    with reviewing(facemill, [photo]) as review:
        before = review.path.read_bytes()
        approval = json.dumps({"do": "approve", "record": 0, "revision": 0})
        refused = [
            review.request("/"),
            review.request("/state"),
            review.request(f"/{'0' * 32}/state"),
            review.request("state", Host="rebound.example"),
            review.request("state", Host=f"127.0.0.1.example:{review.port}"),
            review.request("state", Origin="http://site.example"),
            review.request("edit", approval),
            review.request("edit", approval, Origin="null"),
            review.request("edit", approval, Origin="http://127.0.0.1:1"),
        ]
        assert [response.status for response in refused] == [403] * len(refused)
        assert not any(review.home.encode() in response.body for response in refused)
        assert review.path.read_bytes() == before
        for target in (
            "../found.jsonl",
            "%2e%2e/found.jsonl",
            "found.jsonl",
            "picture?record=1&side=9",
            "picture?path=found.jsonl",
        ):
            assert review.request(target).status in (400, 404)
        assert (
            review.request("", Host="localhost:9000")
            .getheader("Content-Security-Policy")
            .startswith("default-src 'none'")
        )
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        assert [s[1] for s in sockets if s[1].endswith(f":{review.port:04X}") and s[3] == "0A"] == [
            f"0100007F:{review.port:04X}"
        ]


def test_the_doubtful_come_first(facemill, photo):
    faces = [[FACE], [FACE | {"score": 0.72}], [], [FACE | {"box": [0, 0, 500, 500], "score": 0.5}]]
    with reviewing(
        facemill, [*(photo | {"faces": each} for each in faces), {"path": "Bad.jpg", "status": "error"}]
    ) as review:
        assert review.get("list?filter=all") == [4, 3, 2, 1, 0]
        assert review.get("list?filter=low+score&order=file") == [1, 3]
        assert review.get("list?filter=all&text=bad") == [4]


def test_pictures_of_any_kind_show_upright(facemill, samples, tmp_path):
    pytest.importorskip("pillow_heif").register_heif_opener()
    upright = Image.open(samples / "hopper.jpg")
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    upright.save(tmp_path / "a.heic")
    upright.rotate(180).save(tmp_path / "a.tif", save_all=True, append_images=[upright])
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(tmp_path / "turned.jpg", "in/turned.jpg")
    records = [
        {"path": "a.heic"},
        {"path": "a.tif", "frame": 1},
        {"path": "a.tar", "member": "in/turned.jpg"},
    ]
    with reviewing(facemill, records) as review:
        for index in range(3):
            assert np.abs(picture(review, f"record={index}&side=600") - np.asarray(upright)).mean() < 8
            assert review.get(f"record?index={index}")["width"] == 512


def test_the_preview_is_what_redact_writes(facemill, photo, tmp_path):
    look = ("--style", "mosaic", "--region", "head")
    facemill("redact", *look, "-o", "real.png", stdin=[photo])
    with reviewing(facemill, [photo], *look) as review:
        assert (
            np.abs(
                picture(review, "record=0&side=2000&redacted=1")
                - np.asarray(Image.open(tmp_path / "real.png"))
            ).mean()
            < 2
        )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_any_frame_of_a_clip_shows(facemill, tmp_path, name):
    ffmpeg("-f lavfi -i color=s=64x64:d=4,geq=lum=20+2*N:cb=128:cr=128 -c:v libx264 -g 20", tmp_path / name)
    frames = frames_of(tmp_path / name)
    with reviewing(facemill, facemill("detect", name).stdout) as review:
        for index in (70, 71, 69, 5, 99, 0, 40):
            assert picture(review, f"record={index}&side=64").mean() == pytest.approx(
                frames[index].mean(), abs=1.1
            )


def test_people_are_named_merged_and_parted(facemill, photo):
    records = [
        photo | {"faces": [FACE | {"person": name, "distance": 0.2}]} for name in ("p0", "p0", "p0", "p1")
    ]
    with reviewing(facemill, records) as review:
        review.edit("name", record=2, face=0, person="")
        review.edit("rename", **{"from": "p0", "person": "Grace"})
        review.edit("rename", **{"from": "p1", "person": "Grace"})
        assert review.get("people") == [{"name": "Grace", "count": 3}, {"name": "", "count": 1}]
        assert [record["faces"] for record in review.records] == [
            [FACE | ({"person": "Grace"} if i != 2 else {"not_person": ["Grace"]})] for i in range(4)
        ]


@pytest.mark.parametrize(
    ("text", "words"), [("", "no records"), ('{\n"path":"a"}\n', "jq -c"), ("a.jpg\n", "line 1")]
)
def test_a_file_that_is_not_records(facemill, tmp_path, text, words):
    (tmp_path / "found.jsonl").write_text(text)
    assert words in facemill("review", "found.jsonl", "--no-open", status=1).stderr


def test_a_killed_review_leaves_nothing_beside_its_file(facemill, tmp_path):
    with reviewing(facemill, [{"path": "a.jpg", "faces": []}]) as review:
        review.edit("approve", record=0)
        assert "another run" in facemill("review", "found.jsonl", "--no-open", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["found.jsonl"]
