"""Clips in and out: their times, colours, sound and tags, damage, and resuming."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from batches import FACE, tree
from clips import (
    SOUND,
    ffmpeg,
    frames_of,
    head,
    is_black_at,
    probe,
    sound_of,
    stage,
    times_of,
    video_of,
    write_clip,
    write_turned,
)

FRAMES = 12
SOLID = ("--style", "solid")
SHOWN = (
    "width height pix_fmt codec_name sample_aspect_ratio field_order "
    "color_space color_transfer color_primaries"
)


@pytest.fixture(scope="module")
def walk(samples, models, tmp_path_factory):
    """A face whose centre is at (90 + 4 * frame, 120)."""
    models("yunet")
    frames = [stage([(head(samples, "hopper"), (40 + 4 * i, 60))]) for i in range(FRAMES)]
    return write_clip(tmp_path_factory.mktemp("clips") / "walk.mp4", frames, SOUND)


def test_a_record_for_each_frame(facemill, walk):
    records = facemill("detect", walk).records
    assert [(r["frame"], r["frames"]) for r in records] == [(i, FRAMES) for i in range(FRAMES)]
    assert [r["time"] for r in records] == pytest.approx(times_of(walk))
    assert [[face["track"] for face in r["faces"]] for r in records] == [[0]] * FRAMES


@pytest.mark.parametrize(("every", "frames"), [("5", [0, 5, 10]), ("0.16s", [0, 4, 8])])
def test_every(facemill, walk, tmp_path, every, frames):
    facemill("resize", walk, "--size", 64, "--every", every, "-o", "x/{frame}.png")
    assert sorted(int(path.stem) for path in (tmp_path / "x").iterdir()) == frames


def test_walks_take_videos_when_told(facemill, walk, samples, tmp_path):
    (tmp_path / "a.MOV").write_bytes(walk.read_bytes())
    (tmp_path / "b.jpg").write_bytes((samples / "hopper.jpg").read_bytes())
    plain = facemill("detect", ".")
    assert plain.record["name"] == "b.jpg"
    assert "--media all" in plain.stderr
    assert len(facemill("detect", ".", "--media", "videos").records) == FRAMES
    assert [r["name"] for r in facemill("detect", ".", "--media", "all").records] == ["a.MOV"] * FRAMES + [
        "b.jpg"
    ]


KINDS = {
    "tagged.mp4": "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -c:a copy",
    "full-range.mkv": "-vf scale=out_range=pc -pix_fmt yuvj420p -c:a copy",
    "hlg.mov": "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -colorspace bt2020nc "
    "-color_primaries bt2020 -color_trc arib-std-b67 -c:a pcm_s16le",
    "odd.webm": "-vf scale=321:241,setsar=1 -deadline realtime",
    "odd.mp4": "-vf scale=321:241,setsar=1 -pix_fmt yuv444p -c:a copy",
    "wide-pixels.mp4": "-vf setsar=4/3 -c:a copy",
    "uneven.mp4": "-vf setpts=N*N*300+N*512 -fps_mode passthrough -enc_time_base -1 -c:a copy",
    "interlaced.mp4": "-flags +ildct+ilme -top 1 -c:a copy",
    "old.avi": "-q:v 2 -c:a pcm_s16le",
    "camera.avi": "-c:v mjpeg -q:v 2 -c:a pcm_s16le",
    "broadcast.ts": "-c:v libx264 -c:a mp2",
}


@pytest.mark.parametrize("name", KINDS)
def test_redact_changes_only_the_face(facemill, walk, tmp_path, name):
    source, result = tmp_path / name, tmp_path / "out" / name
    ffmpeg("-i", walk, KINDS[name], source)
    done = facemill("redact", name, *SOLID, "-o", "out/")
    assert [len(r["outputs"]) for r in done.records] == [0] * (FRAMES - 1) + [1]
    assert "voices" in done.stderr
    assert {key: video_of(result).get(key) for key in SHOWN.split()} == {
        key: video_of(source).get(key) for key in SHOWN.split()
    }
    before, after = np.array(times_of(source)), np.array(times_of(result))
    assert after - after[0] == pytest.approx(before - before[0], abs=1e-3)
    assert sound_of(result) == sound_of(source)
    for i, (old, new) in enumerate(zip(frames_of(source), frames_of(result), strict=True)):
        assert is_black_at(new, 90 + 4 * i, 120)
        assert np.abs((new[:, 220:].astype(int) - old[:, 220:]).mean((0, 1))).max() < 1.5


@pytest.mark.parametrize(
    ("turn", "degrees"), [("transpose=1", 90), ("hflip,vflip", 180), ("transpose=2", 270)]
)
def test_rotation_is_obeyed_and_kept(facemill, walk, tmp_path, turn, degrees):
    write_turned(tmp_path / "a.mp4", walk, turn, degrees)
    first = facemill("redact", "a.mp4", *SOLID, "-o", "b.mp4").records[0]
    x, y, width, height = first["faces"][0]["box"]
    assert (first["width"], x < 90 < x + width, y < 120 < y + height) == (320, True, True)
    assert video_of(tmp_path / "b.mp4")["side_data_list"] == video_of(tmp_path / "a.mp4")["side_data_list"]
    assert is_black_at(frames_of(tmp_path / "b.mp4")[0], 90, 120)


@pytest.mark.parametrize("name", ["b.mkv", "b.mov", "b.avi", "b.ts"])
def test_another_container_keeps_the_rotation(facemill, walk, tmp_path, name):
    write_turned(tmp_path / "a.mp4", walk, "transpose=1", 90)
    facemill("draw", "a.mp4", "-o", name)
    shown, wanted = frames_of(tmp_path / name), frames_of(tmp_path / "a.mp4")
    assert shown.shape == wanted.shape
    assert np.abs(shown.astype(int) - wanted).mean() < 6


def test_nothing_else_of_the_source_is_published(facemill, walk, samples, tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nSECRET\n")
    tags = "-metadata title=SECRET -metadata location=+48.8+002.3/ -metadata:s:a handler_name=SECRET"
    streams = "-map 0 -map 1 -map 2 -c copy -c:s mov_text -disposition:v:1 attached_pic -timecode 01:00:00:00"
    ffmpeg(
        "-i", walk, "-i", samples / "hopper.jpg", "-i", tmp_path / "a.srt", streams, tags, tmp_path / "a.mp4"
    )
    facemill("redact", "a.mp4", "-o", "b.mp4")
    written = probe(tmp_path / "b.mp4")
    assert [stream["codec_type"] for stream in written["streams"]] == ["video", "audio"]
    assert set(written["format"]["tags"]) == {"major_brand", "minor_version", "compatible_brands"}
    assert b"SECRET" not in (tmp_path / "b.mp4").read_bytes()
    silent = facemill("redact", "a.mp4", "--audio", "drop", "-o", "c.mp4")
    assert (len(probe(tmp_path / "c.mp4")["streams"]), "voices" in silent.stderr) == (1, False)


def test_captions_inside_the_pictures_are_dropped(facemill, walk, tmp_path):
    captions = b"\xb5\x00\x31GA94\x03\x41\xff\xfcHi\xff"
    message = b"\x00\x00\x01\x06\x04" + bytes([len(captions)]) + captions + b"\x80"
    key_frame = b"\x00\x00\x01\x65"
    stream = ffmpeg("-i", walk, "-c:v libx264 -bf 0 -f h264 -").replace(key_frame, message + key_frame)
    ffmpeg("-f h264 -i - -c copy", tmp_path / "a.mp4", stdin=stream)
    assert "A53" in str(probe(tmp_path / "a.mp4", "-show_frames"))
    facemill("redact", "a.mp4", "-o", "b.mp4")
    assert b"GA94" not in (tmp_path / "b.mp4").read_bytes()


def test_frames_that_an_edit_list_hides_are_left_out(facemill, walk, tmp_path):
    ffmpeg("-ss 0.2 -i", walk, "-c copy", tmp_path / "a.mp4")
    shown = len(times_of(tmp_path / "a.mp4"))
    assert int(video_of(tmp_path / "a.mp4")["nb_frames"]) > shown
    assert len(facemill("redact", "a.mp4", "-o", "b.mp4").records) == shown
    assert int(video_of(tmp_path / "b.mp4")["nb_frames"]) == shown


def test_joined_recordings_of_two_sizes(facemill, walk, tmp_path):
    parts = [ffmpeg("-i", walk, f"-c:v libx264 -s {size} -f mpegts -") for size in ("320x240", "480x360")]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    facemill("redact", "a.ts", *SOLID, "-o", "b.mkv")
    frames = frames_of(tmp_path / "b.mkv")
    assert frames.shape == (2 * FRAMES, 240, 320, 3)
    assert all(is_black_at(frame, 90 + 4 * (i % FRAMES), 120) for i, frame in enumerate(frames))
    assert np.diff(times_of(tmp_path / "b.mkv")) == pytest.approx(0.04, abs=2e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
@pytest.mark.parametrize("harm", ["cut", "noise"])
def test_damage_is_an_error_that_names_the_frame(facemill, walk, tmp_path, name, harm):
    ffmpeg("-i", walk, "-an -c:v libx264 -g 2 -crf 5 -movflags +faststart", tmp_path / name)
    data = bytearray((tmp_path / name).read_bytes())
    middle = len(data) // 2 + 1
    data[middle : len(data) if harm == "cut" else middle + 3000] = b"" if harm == "cut" else bytes(3000)
    (tmp_path / name).write_bytes(data)
    bad, *good = facemill("resize", name, walk, "--size", 64, "-o", "out/", status=1).records
    assert bad["error"]["code"] in ("truncated", "damaged")
    assert bad["error"]["message"].startswith(name)
    assert "at frame" in bad["error"]["message"]
    assert (len(good), os.listdir(tmp_path / "out")) == (FRAMES, ["walk.mp4"])


@pytest.mark.parametrize("output", ["out/{stem}_{frame}.png", "out/all.tar"])
def test_a_clip_that_is_cut_near_its_end_leaves_no_pictures(facemill, walk, tmp_path, output):
    ffmpeg("-i", walk, "-an -c:v libx264 -g 1 -movflags +faststart", tmp_path / "a.mp4")
    os.truncate(tmp_path / "a.mp4", (tmp_path / "a.mp4").stat().st_size - 100)
    assert facemill("resize", "a.mp4", "--size", 32, "-o", output, status=1).record["status"] == "error"
    assert not any(b"PNG" in contents for contents in tree(tmp_path / "out").values())


@pytest.mark.parametrize("text", ["ffconcat version 1.0\nfile walk.mp4\n", "#EXTM3U\n#EXTINF:1,\nwalk.mp4\n"])
def test_a_playlist_opens_no_other_file(facemill, walk, tmp_path, text):
    (tmp_path / "walk.mp4").symlink_to(walk)
    (tmp_path / "list.mp4").write_text(text)
    assert facemill("detect", "list.mp4", status=1).record["error"]["code"] == "not_a_video"


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["-o", "b.webm", "--codec", "h264"], "unwritable", "h264"),
        (["-o", "b.mp4", "--every", 2], "unwritable", "--every"),
        (["-o", "b.jpg"], "unwritable", "one picture"),
        (["-o", "taken.mp4"], "exists", "taken.mp4"),
        (["-o", "b.mp4", "--max-pixels", "10k"], "too_large", "320x240"),
    ],
)
def test_refusals_give_one_record(facemill, walk, tmp_path, arguments, code, words):
    (tmp_path / "taken.mp4").write_text("mine")
    error = facemill("redact", walk, *arguments, status=1).record["error"]
    assert (error["code"], words in error["message"]) == (code, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"taken.mp4": "mine"}


def test_photos_and_videos_do_not_pass_for_each_other(facemill, samples, tmp_path):
    assert (
        facemill("redact", samples / "hopper.jpg", "-o", "a.mp4", status=1).record["error"]["code"]
        == "unwritable"
    )
    (tmp_path / "photo.mov").write_bytes((samples / "hopper.jpg").read_bytes())
    assert facemill("detect", "photo.mov").record["status"] == "ok"


def test_a_failed_frame_leaves_no_video(facemill, walk, tmp_path):
    records = facemill("detect", walk, "--search", "thorough").records
    records[3]["search"] = "normal"
    done = facemill("redact", "-o", "b.mp4", stdin=records, status=1).records
    assert [r["error"]["code"] for r in done if "error" in r] == ["normal_search", "incomplete"]
    assert os.listdir(tmp_path) == []


def test_other_steps_write_videos(facemill, walk, tmp_path):
    facemill("resize", walk, "--size", 101, "--codec", "vp9", "--crf", 10, "-o", "small.mkv")
    assert frames_of(tmp_path / "small.mkv").shape == (FRAMES, 76, 101, 3)
    facemill("segment", walk, "--background", "lime", "-o", "green/")
    assert np.abs(frames_of(tmp_path / "green/walk.mp4")[:, 10, 300].astype(int) - [0, 255, 0]).max() < 8
    facemill("detect", walk, "--min-size", 500, "+", "resize", "--size", 160, "-o", "faceless.mp4")
    assert frames_of(tmp_path / "faceless.mp4").shape == (FRAMES, 120, 160, 3)


@pytest.mark.parametrize("output", ["out/", "out/{stem}_{frame}.jpg", "out/all.tar"])
@pytest.mark.parametrize("loss", ["records", "output"])
def test_resume_goes_on_by_clip(facemill, walk, samples, tmp_path, output, loss):
    for name in ("a.mp4", "b.mp4", "c.mp4"):
        (tmp_path / name).symlink_to(walk)
    command = (
        "resize",
        "a.mp4",
        "b.mp4",
        samples / "hopper.jpg",
        "c.mp4",
        "--size",
        64,
        "-o",
        output,
        "--records",
        "r.jsonl",
    )
    facemill(*command)
    files = lambda: {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}  # noqa: E731
    whole, lines = files(), (tmp_path / "r.jsonl").read_text().splitlines(keepends=True)
    if loss == "records":
        (tmp_path / "r.jsonl").write_text("".join(lines[: FRAMES + 5]))
    else:
        os.truncate(tmp_path / json.loads(lines[2 * FRAMES - 1])["outputs"][0]["path"], 300)
    resumed = facemill(*command, "--resume")
    assert (files(), (tmp_path / "r.jsonl").read_text()) == (whole, "".join(lines))
    before = FRAMES if loss == "records" else 0 if output.endswith(".tar") else 2 * FRAMES + 1
    assert (f"{before} done before" in resumed.stderr) == (before != 0)
    assert f"{3 * FRAMES + 1} done before" in facemill(*command, "--resume").stderr


def frames_decoded(result):
    return int(re.search(r"(\d+) by ffmpeg", result.stderr)[1]) + int(
        re.search(r"(\d+) by nvdec", result.stderr)[1]
    )


@pytest.mark.parametrize(
    "step", [("redact", "-o", "out/b.mkv"), ("align", "--size", 32, "-o", "out/{track}.mkv")]
)
def test_a_clip_is_decoded_once_unless_its_frames_do_not_fit(facemill, walk, tmp_path, step):
    runs = []
    for memory in ("1G", "1M"):
        done = facemill(*step, walk, "--max-memory", memory, "--stats", "--existing", "replace")
        runs.append(
            (frames_decoded(done), done.records, [path.read_bytes() for path in (tmp_path / "out").iterdir()])
        )
    assert [decoded for decoded, *_ in runs] == [FRAMES, 2 * FRAMES]
    assert runs[0][1:] == runs[1][1:]


def test_a_crowd_has_more_videos_than_encoders(facemill, walk, tmp_path):
    def face(track):
        return {"track": track, "landmarks": [[x + 20 * track, y] for x, y in FACE["landmarks"]]}

    given = [
        {"path": str(walk), "frame": i, "faces": [face(track) for track in range(5) if i <= 2 * track + 1]}
        for i in range(FRAMES)
    ]
    for memory in ("1G", "1"):
        facemill("align", "--size", 32, "--max-memory", memory, "-o", memory + "/{track}.mp4", stdin=given)
    assert tree(tmp_path / "1") == tree(tmp_path / "1G")
    assert [len(times_of(tmp_path / f"1/{track}.mp4")) for track in range(5)] == [2, 4, 6, 8, 10]


@pytest.mark.parametrize("sent", ["path", "records"])
def test_an_open_process_answers_a_clip(facemill, walk, tmp_path, sent):
    lines = f"{walk}\n".encode() if sent == "path" else facemill("detect", walk).stdout
    command = facemill.command("draw", "-q", "-o", "out/{file}")
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdin.write(lines)
        run.stdin.flush()
        assert [json.loads(run.stdout.readline())["frame"] for _ in range(FRAMES)] == list(range(FRAMES))
        assert (tmp_path / "out/walk.mp4").exists()


def test_resume_retries_a_clip_that_failed(facemill, walk, tmp_path):
    command = ("detect", "a.mp4", walk, "--records", "r.jsonl")
    facemill(*command, status=1)
    (tmp_path / "a.mp4").symlink_to(walk)
    facemill(*command, "--resume")
    assert [json.loads(line)["frame"] for line in (tmp_path / "r.jsonl").open()] == [*range(FRAMES)] * 2


def test_a_clip_too_large_for_the_memory_is_refused_by_name(facemill, tmp_path):
    ffmpeg("-f lavfi -i color=gray:3840x2160 -frames:v 1 -preset ultrafast", tmp_path / "huge.mp4")
    error = facemill("detect", "huge.mp4", "--max-memory", "100M", status=1).record["error"]
    assert error["code"] == "out_of_memory"
    assert all(words in error["message"] for words in ("huge.mp4", "3840x2160", "--max-memory"))
