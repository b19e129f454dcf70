"""What cameras and editors write: containers, sound, extra pictures, trims, HDR, alpha and cut files."""

import os
import shlex

import numpy as np
import pytest
from clips import ffmpeg, frames_of, probe, sound_of, times_of, video_of

FRAMES = 20
SAME_SIZE = ("--size", 176)


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """A test card with a key frame in every five. Its tone begins after 0.4 s."""
    path = tmp_path_factory.mktemp("cameras") / "card.mov"
    sources = "-f lavfi -i testsrc2=s=176x144:r=25 -f lavfi -i aevalsrc=gt(t\\,0.4)*sin(2000*t)/2:s=48000"
    ffmpeg(sources, "-t 0.8 -pix_fmt yuv420p -g 5 -bf 0 -crf 10 -c:a pcm_s16le", path)
    return path


def rewrite(facemill, source, target, *options, status=0):
    return facemill("resize", source, *SAME_SIZE, *options, "-o", target, status=status)


def worst_difference(frames, others):
    """In luma, since the card's hard edges of colour do not survive a trip through RGB."""
    return np.abs((frames.astype(int) - others) @ [0.299, 0.587, 0.114]).mean((1, 2)).max()


def sound_codecs(path):
    return [stream["codec_name"] for stream in probe(path, "-select_streams", "a")["streams"]]


def tone_start(path):
    """In seconds after the first frame."""
    samples = np.frombuffer(
        ffmpeg("-i", path, "-map 0:a:0 -ac 1 -af aresample=8000:first_pts=0 -f s16le -"), "i2"
    )
    first_frame = float(video_of(path)["start_time"]) - float(probe(path)["format"]["start_time"])
    return np.argmax(np.abs(samples) > 3000) / 8000 - first_frame


CONTAINERS = {
    "phone.3gp": "-c:v h263 -q:v 2 -c:a aac",
    "disc.mpg": "-q:v 2",
    "disc.vob": "-q:v 2 -bf 2 -c:a ac3",
    "studio.mxf": "-q:v 2 -pix_fmt yuv422p",
    "old.wmv": "-q:v 2",
    "web.flv": "-c:v copy -c:a aac",
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_other_containers_are_read_and_written(facemill, card, tmp_path, name):
    source, result = tmp_path / name, tmp_path / "out" / name
    ffmpeg("-i", card, CONTAINERS[name], source)
    rewrite(facemill, name, "out/")
    assert probe(result)["format"]["format_name"] == probe(source)["format"]["format_name"]
    assert worst_difference(frames_of(result), frames_of(source)) < 4
    assert sound_of(result) == sound_of(source)


@pytest.mark.parametrize(
    ("target", "options", "codec"),
    [
        ("b.webm", [], "opus"),
        ("b.ts", [], "aac"),
        ("b.3gp", [], "aac"),
        ("b.mkv", [], "pcm_s16le"),
        ("b.mkv", ["--audio", "convert"], "aac"),
    ],
)
def test_sound_is_copied_or_converted_and_stays_in_step(facemill, card, tmp_path, target, options, codec):
    rewrite(facemill, card, target, *options)
    assert sound_codecs(tmp_path / target) == [codec]
    assert tone_start(tmp_path / target) == pytest.approx(0.4, abs=0.03)


def test_sound_that_nothing_decodes_is_left_out_by_name(facemill, card, tmp_path):
    ffmpeg("-i", card, "-map 0 -map 0:a -c:v copy -c:a:0 aac -c:a:1 alac", tmp_path / "a.mov")
    data, index = (tmp_path / "a.mov").read_bytes().rsplit(b"moov", 1)
    (tmp_path / "a.mov").write_bytes(data + b"moov" + index.replace(b"alac", b"nope"))
    assert "a.mov: sound track 2 (nope) is left out" in rewrite(facemill, "a.mov", "b.mov").stderr
    assert sound_codecs(tmp_path / "b.mov") == ["aac"]


def test_damaged_sound_does_not_stop_the_video(facemill, card, tmp_path):
    ffmpeg("-i", card, "-c:v copy -c:a aac -bsf:a noise=amount=if(eq(n\\,9)\\,1\\,0)", tmp_path / "a.mkv")
    rewrite(facemill, "a.mkv", "b.webm")
    assert (len(times_of(tmp_path / "b.webm")), sound_codecs(tmp_path / "b.webm")) == (FRAMES, ["opus"])


@pytest.mark.parametrize(("target", "codec"), [("b.3gp", "amr_nb"), ("b.mp4", "aac")])
def test_a_phone_with_several_frames_of_amr_in_a_packet(facemill, data, tmp_path, target, codec):
    rewrite(facemill, data / "real/clips/mpeg4-amr.3gp", target)
    assert sound_codecs(tmp_path / target) == [codec]
    assert len(ffmpeg("-i", tmp_path / target, "-ar 8000 -f s16le -")) / 16000 == pytest.approx(5, abs=0.15)


@pytest.mark.parametrize("other", ["-s 352x288 -r 2 -frames:v 2", "-s 44x36"])
def test_the_moving_picture_is_chosen_over_stills_and_previews(facemill, card, tmp_path, other):
    ffmpeg("-i", card, "-an", other, tmp_path / "other.mp4")
    ffmpeg("-i", tmp_path / "other.mp4", "-i", card, "-map 0 -map 1:v -c copy", tmp_path / "a.mp4")
    records = rewrite(facemill, "a.mp4", "b.mp4").records
    assert [(r["width"], r["stream"]) for r in records] == [(176, 1)] * FRAMES


def test_two_lenses_are_refused_with_advice_that_works(facemill, card, tmp_path):
    ffmpeg("-i", card, "-map 0 -map 0:v -c copy", tmp_path / "a.mov")
    message = rewrite(facemill, "a.mov", "b.mov", status=1).record["error"]["message"]
    *words, name = shlex.split(message.split("ffmpeg ")[1])
    ffmpeg(*(tmp_path / "a.mov" if word == "CLIP" else word for word in words), tmp_path / name)
    assert len(rewrite(facemill, name, "b.mov").records) == FRAMES


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_trim_in_an_open_gop_is_no_damage(facemill, card, tmp_path, name):
    gops = "open-gop=1:keyint=8:min-keyint=8:bframes=3:b-adapt=0:scenecut=0"
    ffmpeg("-i", card, "-an -x264-params", gops, tmp_path / "whole.mp4")
    ffmpeg("-ss 0.4 -i", tmp_path / "whole.mp4", "-c copy", tmp_path / name)
    assert len(rewrite(facemill, name, "b.mkv").records) == len(times_of(tmp_path / name)) > 0


@pytest.mark.parametrize(
    ("name", "options", "harm"),
    [
        ("a.ts", "-c:v copy", "cut"),
        ("a.mkv", "-c:v copy", "cut"),
        ("a.mp4", "-c:v copy -movflags frag_keyframe", "cut"),
        ("a.mxf", "-q:v 2", "cut"),
        ("a.mov", "-c:v copy", "hole"),
        ("a.avi", "-q:v 2 -g 5", "hole"),
    ],
)
def test_salvage_writes_the_frames_that_are_whole(facemill, card, tmp_path, name, options, harm):
    ffmpeg("-i", card, "-an", options, tmp_path / name)
    whole = frames_of(tmp_path / name)
    packet = probe(tmp_path / name, "-show_packets")["packets"][12]
    middle = int(packet["pos"]) + int(packet["size"]) // 2
    data = bytearray((tmp_path / name).read_bytes())
    data[middle : len(data) if harm == "cut" else middle + 200] = b"" if harm == "cut" else bytes(200)
    (tmp_path / name).write_bytes(data)

    assert "--salvage" in rewrite(facemill, name, "b.mkv", status=1).records[-1]["error"]["message"]
    assert not (tmp_path / "b.mkv").exists()
    records = rewrite(facemill, name, "b.mkv", "--salvage", status=1).records
    assert [r["error"]["code"] for r in records if "error" in r] == [
        "truncated" if harm == "cut" else "damaged"
    ]
    times = times_of(tmp_path / "b.mkv")
    numbers = [round((time - times[0]) * 25) for time in times]
    wanted = [*range(12), *(range(15, FRAMES) if harm == "hole" else [])]
    assert numbers in (wanted, wanted[:11])  # A transport stream does not say where its last frame ends.
    assert worst_difference(frames_of(tmp_path / "b.mkv"), whole[numbers]) < 4


def test_salvaged_records_go_through_a_pipe_and_a_resumed_job_may_salvage(facemill, card, tmp_path):
    stream = ffmpeg("-i", card, "-an -c copy -f mpegts -")
    (tmp_path / "a.ts").write_bytes(stream[: len(stream) // 2 + 1])
    job = ("resize", "a.ts", *SAME_SIZE, "-o", "out/", "--records", "r.jsonl")
    facemill(*job, status=1)
    facemill(*job, "--resume", "--salvage", status=1)
    lines = (tmp_path / "r.jsonl").read_bytes()
    *frames, last = facemill("resize", *SAME_SIZE, "--salvage", "-o", "b.mkv", stdin=lines, status=1).records
    assert len(frames) == len(times_of(tmp_path / "b.mkv")) == len(times_of(tmp_path / "out/a.ts"))
    assert f"cut short at frame {len(frames)}" in last["error"]["message"]


@pytest.mark.parametrize("target", ["b.mp4", "b.ts", "b.webm"])
def test_hdr10_levels_among_the_frames_are_kept(facemill, card, tmp_path, target):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    hdr10 = "-pix_fmt yuv420p10le -color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc"
    x265 = f"-c:v libx265 -x265-params log-level=none:master-display={display}:max-cll=950,400"
    ffmpeg("-i", card, "-an -frames:v 2", hdr10, x265, tmp_path / "a.mp4")
    rewrite(facemill, "a.mp4", target)
    found = probe(tmp_path / target, "-show_frames")
    parts = found["streams"] + found["frames"]
    levels = {
        key: value for part in parts for data in part.get("side_data_list", []) for key, value in data.items()
    }
    assert (levels["max_content"], levels["max_average"]) == (950, 400)
    assert np.divide(*map(int, levels["max_luminance"].split("/"))) == 1000


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mov", "-c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le"),
        ("a.mov", "-c:v qtrle"),
        ("a.webm", "-pix_fmt yuva420p"),
    ],
)
def test_what_is_transparent_never_shows(facemill, tmp_path, name, options):
    green = "color=s=176x144:d=0.08,format=rgba,geq=r=0:g=255:b=0:a=255*gt(X\\,88)"
    ffmpeg("-f lavfi -i", green, options, tmp_path / name)
    rewrite(facemill, name, "b.mkv")
    frames = frames_of(tmp_path / "b.mkv")
    assert frames[:, :, :80].max() < 8
    assert frames[:, :, 96:, 1].min() > 240


def test_mjpeg_keeps_levels_and_colours(facemill, tmp_path):
    tags = "-vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p"
    ffmpeg("-f lavfi -i color=0x20c040:s=176x144:d=0.08,format=rgb24", tags, tmp_path / "a.mp4")
    rewrite(facemill, "a.mp4", "b.avi", "--codec", "mjpeg")
    assert np.abs(frames_of(tmp_path / "b.avi").astype(int) - [0x20, 0xC0, 0x40]).max() <= 4


@pytest.mark.parametrize(
    ("target", "option", "advice"),
    [("b.webm", "--audio copy", "leave out --audio copy"), ("b.webm", "--encoder nvenc", "--encoder host")],
)
def test_a_wish_that_cannot_be_met_is_refused(facemill, card, tmp_path, target, option, advice):
    error = rewrite(facemill, card, target, *option.split(), status=1).record["error"]
    assert (error["code"], advice in error["message"], os.listdir(tmp_path)) == ("unwritable", True, [])
