"""The steps, inputs and sinks that the laws are tested over. A new one is a line in its table.

By default every step meets every sink that it goes with once, on an input that the seed chooses.
FACEMILL_LAW_SEED gives another choice, and FACEMILL_LAW_SEED=all every combination.
"""

import io
import os
import random
import tarfile
from dataclasses import dataclass

import pytest
from clips import ffmpeg, head
from PIL import Image


@dataclass(frozen=True)
class Step:
    words: str
    makes: str  # records, photo, mask, crop, tensor, face_tensor or cells
    finds_faces: bool = True
    after: str = "detect"  # The command whose records it takes.


STEPS = {
    "detect": Step("detect", "records"),
    "landmarks": Step("landmarks", "records"),
    "embed": Step("embed", "face_tensor"),
    "resize": Step("resize --size 32", "photo", finds_faces=False),
    "focus": Step("resize --size 32 --fit cover --focus faces", "photo"),
    "normalize": Step("normalize --size 8", "tensor", finds_faces=False),
    "align": Step("align --size 32", "crop"),
    "segment": Step("segment", "mask", finds_faces=False),
    "crop": Step("crop --size 32 --max-padded 1 --faces all", "crop"),
    "print": Step("crop --size 10x10mm --dpi 50 --max-padded 1 --faces all + print --copies 2", "crop"),
    "redact": Step("redact --style solid", "photo", after="detect --search thorough"),
    "apply": Step("apply --model ../mean.json", "records"),
    "composite": Step("composite", "photo", finds_faces=False, after="align --size 32 -o ../crops/"),
    "draw": Step("draw", "photo"),
    "sheet": Step("draw --sheet --cell 64", "cells"),
}


@dataclass(frozen=True)
class Sink:
    words: str
    takes: str  # What a step may make.
    inputs: str = "file tar tgz pages clip"
    resumes: bool = True


PICTURES = "photo mask crop"
SINKS = {
    "none": Sink("", "records"),
    "folder": Sink("-o out/", f"{PICTURES} tensor face_tensor"),
    "tiff": Sink("-o out/{stem}.tif", "photo", "pages"),
    "tar": Sink("-o out/all.tar", f"{PICTURES} tensor"),
    "zstd": Sink("-o out/all.tar.zst", "photo crop"),
    "parts": Sink("-o out/{part}.tar --max-samples 3", "photo crop"),
    "stack": Sink("-o out/all.npy", "tensor face_tensor"),
    "sheets": Sink("-o out/", "cells", resumes=False),
    "video": Sink("-o out/{stem}.mkv", "photo mask", "clip"),
    "tracks": Sink("-o out/{stem}_{track}.mkv", "crop", "clip"),
}


def png(picture):
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def write_file(path, pictures):
    pictures[0].save(path)


def write_tar(path, pictures):
    with tarfile.open(path, "w:gz" if path.suffix == ".tgz" else "w") as tar:
        for number, picture in enumerate(pictures):
            member = tarfile.TarInfo(f"{path.stem}{number}.png")
            member.size = len(png(picture))
            tar.addfile(member, io.BytesIO(png(picture)))


def write_pages(path, pictures):
    pictures[0].save(path, save_all=True, append_images=pictures[1:])


def write_clip(path, pictures):
    ffmpeg("-f image2pipe -i - -c:v ffv1 -pix_fmt yuv444p", path, stdin=b"".join(map(png, pictures)))


# How each kind is written, its extension, and the options that it needs.
INPUTS = {
    "file": (write_file, "png", ""),
    "tar": (write_tar, "tar", ""),
    "tgz": (write_tar, "tgz", ""),
    "pages": (write_pages, "tif", "--pages all"),
    "clip": (write_clip, "mkv", ""),
}


def scene(samples, shift=0):
    """Two faces, of about 45 and 30 pixels."""
    picture = Image.new("RGB", (128, 80), (90, 110, 130))
    picture.paste(head(samples, "hopper").resize((60, 70)), (4 + shift, 5))
    picture.paste(head(samples, "astronaut").resize((42, 50)), (76 + shift, 20))
    return picture


SEED = os.environ.get("FACEMILL_LAW_SEED", "0")


def combinations(law, wanted=lambda step, sink: True):
    """Parameters of a step, a kind of input and a sink."""
    dice = random.Random(f"{law} {SEED}")
    chosen = []
    for step_name, step in STEPS.items():
        for sink_name, sink in SINKS.items():
            if step.makes not in sink.takes.split() or not wanted(step, sink):
                continue
            kinds = sink.inputs.split()
            for kind in kinds if SEED == "all" else [dice.choice(kinds)]:
                chosen.append(pytest.param(step, kind, sink, id=f"{step_name}-{kind}-{sink_name}"))
    return chosen
