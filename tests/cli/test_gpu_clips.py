"""Clips that the card decodes, beside the same clips decoded by the host."""

import random
import re

import pytest
from batches import tree
from clips import ffmpeg, head, stage, write_clip

pytestmark = pytest.mark.usefixtures("gpu")

FRAMES = 12
CARD = ("--device", "cuda", "--stats")
HOST = (*CARD, "--decoder", "opencv")
X265 = "-c:v libx265 -x265-params log-level=none"


@pytest.fixture(scope="module")
def walk(samples, models, tmp_path_factory):
    models("yunet")
    frames = [stage([(head(samples, "hopper"), (40 + 4 * i, 60))]) for i in range(FRAMES)]
    return write_clip(tmp_path_factory.mktemp("clips") / "walk.mp4", frames)


def decoded(result):
    """By the card, and by the host."""
    return tuple(map(int, re.search(r"(\d+) by nvdec, (\d+) by ffmpeg", result.stderr).groups()))


def convert(walk, folder, kinds):
    for name, options in kinds.items():
        ffmpeg("-i", walk, options, folder / name)
    return list(kinds)


def test_the_card_gives_what_the_host_does(facemill, walk, tmp_path):
    kinds = {
        "cropped.mp4": "-s 1920x1080",
        "full-range.mkv": "-pix_fmt yuvj420p",
        "interlaced.ts": "-c:v libx264 -flags +ildct+ilme",
        "hlg.mov": f"{X265} -pix_fmt yuv420p10le -colorspace bt2020nc -color_trc arib-std-b67",
        "vp9.webm": "-deadline realtime",
    }
    names = convert(walk, tmp_path, kinds)
    count = FRAMES * len(names)
    card, host = (facemill("detect", *names, *decoder) for decoder in (CARD, HOST))
    assert (decoded(card), decoded(host)) == ((count, 0), (0, count))
    assert card.records == host.records
    assert all(len(record["faces"]) == 1 for record in card.records)
    # The frames do not fit in so little memory, so each clip is decoded a second time, and that on the card.
    assert decoded(facemill("redact", names[0], *CARD, "--max-memory", "10M", "-o", "card/")) == (
        FRAMES,
        FRAMES,
    )
    facemill("redact", *names[1:], *CARD, "--max-memory", "1M", "-o", "card/")
    assert decoded(facemill("redact", *names, *HOST, "-o", "host/")) == (0, count)
    assert tree(tmp_path / "card") == tree(tmp_path / "host")


def test_what_the_card_cannot_take_goes_to_the_host(facemill, walk, tmp_path):
    kinds = {"old.avi": "-q:v 2", "444.mp4": "-pix_fmt yuv444p", "tiny.mp4": "-s 16x16"}
    names = convert(walk, tmp_path, kinds)
    parts = [ffmpeg("-i", walk, f"-c:v libx264 -s {size} -f mpegts -") for size in ("320x240", "480x360")]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    card, host = (facemill("detect", *names, "joined.ts", *decoder) for decoder in (CARD, HOST))
    assert 0 < decoded(card)[0] <= FRAMES
    assert card.records == host.records


@pytest.mark.parametrize("harm", ["cut", "zeros", "noise"])
def test_a_broken_clip_gives_the_error_that_the_host_does(facemill, walk, tmp_path, harm):
    ffmpeg("-i", walk, "-g 2 -crf 5 -movflags +faststart", tmp_path / "a.mp4")
    data = (tmp_path / "a.mp4").read_bytes()
    middle = len(data) // 2
    rest = {
        "cut": b"",
        "zeros": bytes(len(data) - middle),
        "noise": random.Random(0).randbytes(200) + data[middle + 200 :],
    }
    (tmp_path / "a.mp4").write_bytes(data[:middle] + rest[harm])
    card, host = (facemill("detect", "a.mp4", *decoder, status=1) for decoder in (CARD, HOST))
    assert card.record["error"]["code"] == host.record["error"]["code"]
    assert "at frame" in card.record["error"]["message"]
