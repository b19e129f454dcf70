"""Makes clips from samples/ with the ffmpeg program, and reads clips back with it and with ffprobe."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

WIDTH, HEIGHT = 320, 240
SOUND = "-f lavfi -i sine=d=1"


def ffmpeg(*arguments, stdin=None):
    """Strings are split at spaces, and paths are not."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    words = [word for part in arguments for word in (part.split() if isinstance(part, str) else [part])]
    command = ["ffmpeg", "-v", "error", "-y", *words]
    return subprocess.run(command, input=stdin or b"", stdout=subprocess.PIPE, check=True).stdout


def probe(path, *more):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", *more, path]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def video_of(path):
    return probe(path, "-select_streams", "V")["streams"][0]


def times_of(path):
    found = probe(path, "-select_streams", "V", "-show_entries", "frame=best_effort_timestamp_time")
    return [float(frame["best_effort_timestamp_time"]) for frame in found["frames"]]


def frames_of(path):
    """As a player shows them, in RGB."""
    video = video_of(path)
    turned = any(abs(data.get("rotation", 0)) == 90 for data in video.get("side_data_list", []))
    sides = (video["width"], video["height"]) if turned else (video["height"], video["width"])
    raw = ffmpeg("-i", path, "-map 0:V:0 -fps_mode passthrough -f rawvideo -pix_fmt rgb24 -")
    return np.frombuffer(raw, np.uint8).reshape(-1, *sides, 3)


def sound_of(path):
    return ffmpeg("-i", path, "-map 0:a -c copy -f data -")


def head(samples, name):
    """A sample's face with some room round it, 100 pixels wide."""
    box = {"hopper": (130, 60, 400, 380), "astronaut": (150, 30, 300, 208)}[name]
    return Image.open(samples / f"{name}.jpg").convert("RGB").crop(box).resize((100, 118))


def stage(heads, seed=0):
    """One frame: pairs of a picture and its place, before a wall that `seed` decides."""
    wall = np.random.default_rng(seed).integers(60, 200, (6, 8, 3), np.uint8)
    frame = Image.fromarray(wall).resize((WIDTH, HEIGHT), Image.BICUBIC)
    for picture, place in heads:
        frame.paste(picture, place)
    return frame


def write_clip(path, frames, *options):
    raw = b"".join(frame.tobytes() for frame in frames)
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 25 -i -"
    ffmpeg(source, *options, "-pix_fmt yuv420p -crf 12", path, stdin=raw)
    return path


def write_turned(path, source, turn, degrees):
    """Stores the pixels through the filter `turn`, and tells players to turn them back."""
    stored = path.with_stem("stored")
    ffmpeg("-i", source, "-vf", turn, stored)
    if b"-display_rotation" in ffmpeg("-h long"):
        ffmpeg(f"-display_rotation {degrees} -i", stored, "-c copy", path)
    else:
        ffmpeg("-i", stored, f"-c copy -metadata:s:v rotate={degrees}", path)


def is_black_at(frame, x, y):
    return frame[int(y) - 8 : int(y) + 8, int(x) - 8 : int(x) + 8].max() < 40
