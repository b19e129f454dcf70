"""Small photos and comparisons for the tests of inputs, outputs, tars and resuming."""

import io
import json
import random

import pytest

Image = pytest.importorskip("PIL.Image")

ALIGN = ("align", "--size", "16")
SHRINK = ("resize", "--size", "16")
# Five key points, so that align needs no network.
FACE = {"landmarks": [[12, 12], [20, 12], [16, 16], [13, 20], [19, 20]]}


def picture(seed=0, kind="JPEG", size=(32, 32)):
    noise = random.Random(seed).randbytes(size[0] * size[1] * 3)
    file = io.BytesIO()
    Image.frombytes("RGB", size, noise).save(file, kind)
    return file.getvalue()


def photos(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(picture(seed, "PNG" if name.endswith(".png") else "JPEG"))
    return list(names)


def tree(folder):
    """The contents of all files, hidden ones too, by their paths below the folder."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def codes(result):
    """Each record's error code, or else its status."""
    return [record["error"]["code"] if "error" in record else record["status"] for record in result.records]


def names(result):
    return [record["name"] for record in result.records]
