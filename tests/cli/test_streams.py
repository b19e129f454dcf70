"""Pictures and clips that come and go through pipes."""

import io
import os
import pty
import select
import subprocess
import threading
import time

import numpy as np
import pytest
from batches import SHRINK, codes, names, picture, read_records
from clips import (
    HEIGHT,
    SOUND,
    WIDTH,
    ffmpeg,
    frames_of,
    head,
    is_black_at,
    probe,
    stage,
    times_of,
    write_clip,
)
from PIL import Image

# How FFmpeg writes each container to a pipe.
CONTAINERS = {
    "ts": "-c:v copy -c:a aac -f mpegts",
    "mkv": "-c copy -f matroska",
    "nut": "-c:v rawvideo -c:a pcm_s16le -f nut",
    "y4m": "-an -f yuv4mpegpipe",
    "mp4": "-c copy -movflags frag_keyframe+delay_moov+default_base_moof -f mp4",
}
HIDE = ("redact", "--style", "solid")
FRAMES = 25


@pytest.fixture(scope="module")
def clip(samples, models, tmp_path_factory):
    """A second with sound, in which one face moves and another stands still."""
    models("yunet")
    heads = head(samples, "hopper"), head(samples, "astronaut")
    frames = [stage([(heads[0], (10 + i, 40)), (heads[1], (200, 100))]) for i in range(FRAMES)]
    return write_clip(tmp_path_factory.mktemp("streams") / "in.mp4", frames, SOUND, "-g 5")


def streamed(clip, container):
    return ffmpeg("-i", clip, CONTAINERS[container], "-")


def hidden_in(path):
    """Whether each of the two faces is hidden, frame by frame."""
    return [
        (is_black_at(frame, 60 + i, 105), is_black_at(frame, 250, 160))
        for i, frame in enumerate(frames_of(path))
    ]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "PPM", "BMP", "WEBP"])
def test_pictures_follow_one_another_in_and_out(facemill, tmp_path, kind):
    pictures = [picture(seed, kind) for seed in range(3)]
    result = facemill(*SHRINK, "-", "--format", "png", "-o", "-", "--records", "r", stdin=b"".join(pictures))
    alone = [facemill(*SHRINK, "-", "--format", "png", "-o", "-", stdin=one).stdout for one in pictures]
    assert result.stdout == b"".join(alone)
    assert [record["name"] for record in read_records(tmp_path / "r")] == [
        f"stdin_00000{i}" for i in range(3)
    ]


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "JPEG2000"])
def test_pictures_that_cannot_be_told_apart_are_refused(facemill, kind):
    first, second = picture(1, kind), picture(2, kind)
    assert codes(facemill(*SHRINK, "-", "--format", "png", "-o", "one/", stdin=first)) == ["ok"]
    both = facemill(*SHRINK, "-", "--format", "png", "-o", "two/", stdin=first + second, status=1)
    assert "cannot follow one another" in both.record["error"]["message"]


def test_a_photo_with_a_thumbnail_a_second_picture_or_a_trailer_is_one_picture(facemill):
    file = io.BytesIO()
    Image.new("RGB", (32, 32)).save(file, "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    small = picture(size=(8, 8))
    with_thumbnail = picture()[:2] + b"\xff\xef" + (len(small) + 2).to_bytes(2, "big") + small + picture()[2:]
    for photo in (file.getvalue(), with_thumbnail, picture() + b"notes of a phone"):
        assert (
            facemill(
                *SHRINK, "-", "--format", "png", "-o", "out/", "--existing", "replace", stdin=photo
            ).record["width"]
            == 32
        )


def test_a_series_that_breaks_off_names_the_picture(facemill):
    result = facemill(*SHRINK, "-", "-o", "out/", stdin=picture(1) + picture(2) + picture(3)[:700], status=1)
    assert codes(result)[:2] == ["ok", "ok"] != codes(result)[1:] and names(result)[2] == "stdin_000002"


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_clip_goes_through_with_every_frame_covered_and_its_sound(facemill, tmp_path, clip, container):
    out = tmp_path / f"out.{container}"
    out.write_bytes(
        facemill(*HIDE, "-", "--format", container, "-o", "-", stdin=streamed(clip, container)).stdout
    )
    assert hidden_in(out) == [(True, True)] * FRAMES
    assert np.diff(times_of(out)) == pytest.approx(0.04, abs=0.001)
    if container != "y4m":
        sound = ffmpeg("-i", out, "-map 0:a -f s16le -ar 8000 -")
        assert len(sound) / 16000 == pytest.approx(1, abs=0.1)
        starts = [float(stream["start_time"]) for stream in probe(out)["streams"]]
        assert starts[0] == pytest.approx(starts[1], abs=0.05)


def test_the_frames_of_a_clip_go_out_as_pictures(facemill, clip):
    result = facemill(*SHRINK, clip, "--format", "png", "-o", "-")
    assert result.stdout.count(b"\x89PNG") == FRAMES


def test_a_piped_clip_has_the_faces_of_the_file(facemill, clip):
    faces = lambda result: [record["faces"] for record in result.records]  # noqa: E731
    assert faces(facemill("detect", "-", stdin=streamed(clip, "mkv"))) == faces(facemill("detect", clip))


def test_an_mp4_with_its_index_last_is_refused_with_the_cure(facemill, clip):
    result = facemill(*HIDE, "-", "--format", "ts", "-o", "-", stdin=clip.read_bytes(), status=1)
    assert result.stdout == b"" and "-f mpegts" in result.stderr


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_stream_that_breaks_off_names_the_frame(facemill, tmp_path, clip, container):
    whole = streamed(clip, container)
    cut = whole[: len(whole) * 3 // 4 + 1]
    result = facemill(*HIDE, "-", "--format", "nut", "-o", "-", stdin=cut, status=1)
    (tmp_path / "out.nut").write_bytes(result.stdout)
    assert "frame " in result.stderr and set(hidden_in(tmp_path / "out.nut")) == {(True, True)}


def test_a_spared_person_stays_visible_in_a_stream(facemill, tmp_path, samples, models, clip):
    models("face_recognition_sface_2021dec_int8bq.onnx")
    (tmp_path / "known").mkdir()
    head(samples, "hopper").save(tmp_path / "known/Grace.png")
    words = ("-", "--people", "known", "--spare", "Grace", "--format", "nut", "-o", "-")
    (tmp_path / "out.nut").write_bytes(facemill(*HIDE, *words, stdin=streamed(clip, "mkv")).stdout)
    assert hidden_in(tmp_path / "out.nut") == [(False, True)] * FRAMES


def test_records_that_name_a_fifo_keep_a_face_in_it(facemill, tmp_path, clip):
    records = facemill("detect", clip, "--search", "thorough").records
    for record in records:
        record["path"] = "fifo"
        for face in record["faces"]:
            face["keep"] = face["box"][0] > 150
    os.mkfifo(tmp_path / "fifo")
    writer = threading.Thread(target=(tmp_path / "fifo").write_bytes, args=[streamed(clip, "mkv")])
    writer.start()
    facemill(*HIDE, "-o", "out.mkv", stdin=records)
    writer.join()
    assert hidden_in(tmp_path / "out.mkv") == [(True, False)] * FRAMES


def test_what_needs_a_whole_track_is_refused_for_a_stream(facemill, clip):
    result = facemill("align", "-", "--best", "1", "-o", "out/", stdin=streamed(clip, "mkv"), status=1)
    assert "pipe" in result.record["error"]["message"]


def test_frames_leave_while_the_stream_is_open_and_a_slow_reader_slows_the_input(facemill):
    frame = b"FRAME\n" + bytes([128]) * (WIDTH * HEIGHT * 3 // 2)
    command = facemill.command(*HIDE, "-", "--format", "y4m", "-o", "-")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as running:
        try:
            running.stdin.write(b"YUV4MPEG2 W%d H%d F25:1 C420\n" % (WIDTH, HEIGHT) + frame * 45)
            received = 0
            while received < 5 * len(frame):
                assert select.select([running.stdout], [], [], 60)[0], "no frame came within 1.8 s of stream"
                received += len(running.stdout.read(1 << 20))

            # Nobody reads now, so the input has to stall.
            os.set_blocking(running.stdin.fileno(), False)
            sent = 0
            while select.select([], [running.stdin], [], 3)[1]:
                sent += running.stdin.write(frame[sent % len(frame) :]) or 0
                assert sent < 2000 * len(frame)
        finally:
            running.kill()


@pytest.mark.parametrize("words", ["-o -", "--format tar -o -"])
def test_binary_data_never_goes_to_a_terminal(facemill, tmp_path, words):
    (tmp_path / "a.jpg").write_bytes(picture())
    screen, terminal = pty.openpty()
    command = facemill.command(*SHRINK, "a.jpg", *words.split())
    done = subprocess.run(command, cwd=tmp_path, stdout=terminal, stderr=subprocess.PIPE, check=False)
    time.sleep(0.05)
    assert (done.returncode, select.select([screen], [], [], 0)[0]) == (2, [])
    assert b"terminal" in done.stderr


@pytest.mark.parametrize("kind", ["tar", "gzip", "ts", "mkv", "y4m"])
def test_binary_data_is_not_read_as_a_list(facemill, tmp_path, clip, kind):
    packers = {"tar": ["tar", "c", "-C", clip.parent, clip.name], "gzip": ["gzip", "-c", clip]}
    data = subprocess.check_output(packers[kind]) if kind in packers else streamed(clip, kind)
    result = facemill("detect", stdin=data, status=2)
    assert result.stdout == b"" and " - " in result.stderr


def test_zeros_are_an_empty_tar_only_at_its_length(facemill):
    assert facemill("detect", "-", stdin=bytes(10240)).records == []
    assert codes(facemill("detect", "-", stdin=bytes(1 << 20), status=1)) == ["not_an_image"]
