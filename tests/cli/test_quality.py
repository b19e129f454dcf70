"""A face's quality and how open its eyes are, as fields and as filters."""

import pytest
from pictures import Image, np
from PIL import ImageFilter


def turned(photo, face):
    """Moves the middle of the face further to the side that it is turned to."""
    middle = 0.72 if face["pose"]["yaw"] > 0 else 0.28
    x, _, width, _ = face["box"]
    places = np.arange(photo.width)
    sources = np.interp(
        places,
        [0, x, x + middle * width, x + width, photo.width],
        [0, x, x + width / 2, x + width, photo.width],
    )
    return Image.fromarray(np.asarray(photo)[:, np.minimum(sources.round().astype(int), photo.width - 1)])


def blinking(photo, face):
    """Draws each lid down over its eye."""
    for eye in np.reshape(face["landmarks"][36:48], (2, 6, 2)):
        (left, top), (right, bottom) = eye.min(0).astype(int) - 2, eye.max(0).astype(int) + 2
        lid = photo.crop((left, bottom + 2, right, 2 * bottom - top + 2))
        photo.paste(lid, (left, top))
        photo.paste("#403028", (left + 1, bottom - 3, right - 1, bottom - 1))
    return photo


def burnt(photo, face):
    """Makes half of the face white."""
    x, y, width, height = face["box"]
    gain = 255 / np.median(photo.crop((x, y, x + width, y + height)).convert("L"))
    return photo.point(lambda value: min(255, value * gain))


FLAWS = {
    "blurred": lambda photo, face: photo.filter(ImageFilter.GaussianBlur(face["box"][2] / 80)),
    "turned": turned,
    "tilted": lambda photo, face: photo.rotate(30, Image.BICUBIC),
    "darkened": lambda photo, face: photo.point(lambda value: value * 0.55),
    "burnt": burnt,
    "blinking": blinking,
}


@pytest.fixture(autouse=True)
def _needs_a_mesh(models):
    models("face_landmark.tflite")


def rank_copies(facemill, folder, paths):
    """For each flaw, how many of the copies that have it rank below their original."""
    originals = facemill("landmarks", "--faces", "largest", *paths).records
    counts = {}
    for name, spoil in FLAWS.items():
        (folder / name).mkdir()
        for i, record in enumerate(originals):
            spoil(Image.open(record["path"]).convert("RGB"), record["faces"][0]).save(
                folder / f"{name}/{i:03}.png", compress_level=1
            )
        copies = facemill("landmarks", "--faces", "largest", name).records
        counts[name] = sum(
            not copy["faces"] or copy["faces"][0]["quality"] < original["faces"][0]["quality"]
            for copy, original in zip(copies, originals, strict=True)
        )
    return counts


def test_a_spoiled_copy_ranks_below_its_original(facemill, samples, tmp_path):
    assert rank_copies(
        facemill, tmp_path, [samples / "astronaut.jpg", samples / "hopper.jpg"]
    ) == dict.fromkeys(FLAWS, 2)


def test_so_do_those_of_real_portraits(facemill, data, tmp_path):
    counts = rank_copies(facemill, tmp_path, sorted((data / "portrait/images").iterdir())[:30])
    assert min(counts.values()) >= 26, counts


@pytest.mark.parametrize("field", ["quality", "eyes_open"])
def test_filters_go_by_the_fields_however_the_faces_come(facemill, samples, field):
    option = "--min-" + field.replace("_", "-")
    faces = facemill("landmarks", samples / "group.jpg").record["faces"]
    values = sorted(face[field] for face in faces)
    limit = (values[0] + values[1]) / 2
    found = facemill("detect", samples / "group.jpg").records
    for record in (
        facemill("detect", samples / "group.jpg", option, limit).record,
        facemill("landmarks", option, limit, stdin=found).record,
    ):
        assert [(face["reason"], face["value"]) for face in record["dropped"]] == [
            ("min_" + field, pytest.approx(values[0], abs=0.002))
        ]


def test_cluster_picks_the_best_shot_of_photos_and_of_older_records(facemill, models, samples, tmp_path):
    models("face_recognition_sface_2021dec_int8bq.onnx")
    (tmp_path / "in").mkdir()
    photo = Image.open(samples / "hopper.jpg")
    photo.save(tmp_path / "in/good.png")
    for name in ("blurred", "darkened"):
        FLAWS[name](photo, {"box": [0, 0, 170, 220]}).save(tmp_path / f"in/{name}.png")
    records = facemill("cluster", "in", "--best", "1", "-o", "first").records
    for record in records:
        del record["faces"][0]["quality"], record["faces"][0]["eyes_open"]
    facemill("cluster", "--best", "1", "-o", "second", stdin=records)
    assert [[path.name for path in tmp_path.glob(f"{folder}/*/*")] for folder in ("first", "second")] == [
        ["good.png"]
    ] * 2
