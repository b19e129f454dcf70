"""crop: profile pictures and ID photos."""

import pytest
from pictures import Image, np, pixels

PASSPORT = ["--size", "35x45mm", "--dpi", 600]


@pytest.fixture(autouse=True)
def _needs_segmenter(models):
    models("selfie_segmentation.tflite")


def test_heads_have_one_size_and_level_eyes(facemill, samples, tmp_path):
    (tmp_path / "in").mkdir()
    astronaut = Image.new("RGB", (512, 600), (200, 195, 185))
    astronaut.paste(Image.open(samples / "astronaut.jpg"), (0, 88))
    astronaut.save(tmp_path / "in/plain.jpg")
    astronaut.rotate(20, Image.BICUBIC).resize((1024, 1200)).save(tmp_path / "in/tilted.jpg")
    Image.open(samples / "hopper.jpg").save(tmp_path / "in/hat.jpg")
    facemill("crop", "in", "--size", "400x500", "--head", "60%", "--eye-line", "45%", "-o", "out")

    records = facemill("landmarks", "out", "+", "segment", "-o", "masks").records
    assert len(records) == 3
    for record in records:
        points = np.array(record["faces"][0]["landmarks"])
        right, left = points[36:42].mean(0), points[42:48].mean(0)
        assert (right + left) / 2 == pytest.approx([199.5, 224.5], abs=3)
        assert abs(right[1] - left[1]) < 3
        crown = (pixels(tmp_path / record["outputs"][0]["path"])[:, 160:240] > 127).any(1).argmax()
        assert points[8, 1] - crown == pytest.approx(300, abs=12)


def test_a_size_on_paper(facemill, samples, tmp_path):
    facemill("crop", samples / "hopper.jpg", *PASSPORT, "--head", "31.5mm", "-o", "a.png")
    facemill("crop", samples / "hopper.jpg", *PASSPORT, "--head", "70%", "-o", "b.png")
    photo = Image.open(tmp_path / "a.png")
    assert photo.size == (827, 1063)
    assert photo.info["dpi"] == pytest.approx((600, 600), abs=0.1)
    assert np.abs(pixels(tmp_path / "a.png") - pixels(tmp_path / "b.png")).mean() < 0.1


def test_max_bytes_is_met(facemill, samples, tmp_path):
    facemill("crop", samples / "hopper.jpg", *PASSPORT, "--max-bytes", "40k", "-o", "id.jpg")
    assert 34000 < (tmp_path / "id.jpg").stat().st_size <= 40000
    assert Image.open(tmp_path / "id.jpg").info["dpi"] == (600, 600)


def test_the_largest_face_is_taken_and_nothing_is_retouched(facemill, samples, tmp_path):
    (face,) = facemill("crop", samples / "group.jpg", "--size", 400, "-o", "x.png").record["faces"]
    assert face["id"] == 0
    # Pillow's pixel centres lie at halves.
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    back = shift @ np.linalg.inv([*face["align"]["matrix"], [0, 0, 1]]) @ np.linalg.inv(shift)
    expected = Image.open(samples / "group.jpg").transform(
        (400, 400), Image.AFFINE, back[:2].ravel(), Image.BICUBIC
    )
    assert np.abs(pixels(tmp_path / "x.png") - np.asarray(expected))[40:].mean() < 2


def test_faces_one_rejects_with_the_reason(facemill, samples, tmp_path):
    hopper = Image.open(samples / "hopper.jpg")
    Image.new("RGB", (300, 300), "grey").save(tmp_path / "nobody.jpg")
    hopper.resize((128, 150)).save(tmp_path / "small.jpg")
    hopper.crop((150, 20, 380, 370)).save(tmp_path / "tight.jpg")
    photos = ["nobody.jpg", samples / "group.jpg", "small.jpg", "tight.jpg", samples / "hopper.jpg"]
    *refused, good = facemill("crop", *photos, *PASSPORT, "--faces", "one", "-o", "ids", status=1).records
    assert {record["status"] for record in refused} == {"rejected"}
    assert [record["error"]["code"] for record in refused] == [
        "no_face",
        "several_faces",
        "max_upscale",
        "max_padded",
    ]
    assert good["status"] == "ok"
    assert [path.name for path in (tmp_path / "ids").iterdir()] == ["hopper_0.jpg"]
    facemill(
        "crop", "small.jpg", "tight.jpg", "--faces", "one", "--max-upscale", 9, "--max-padded", 1, "-o", "any"
    )


@pytest.mark.parametrize(
    "options",
    [
        ["--head", "32mm"],
        ["--head", "70"],
        ["--head", "0%"],
        ["--eye-line", "120%"],
        ["--size", "35xmm"],
        ["--size", "9000x45mm"],
        ["--max-bytes", "0"],
    ],
    ids=" ".join,
)
def test_wrong_usage(facemill, samples, options):
    assert options[0] in facemill("crop", samples / "hopper.jpg", *options, "-o", "x.jpg", status=2).stderr


def test_a_size_without_its_unit_is_queried(facemill):
    assert "did you mean 35x45mm" in facemill("crop", "--size", "35x45", "--dpi", 600, "-o", "out").stderr
    assert "35x45mm" in facemill("crop", "--size", "35mmx45mm", "-o", "out", status=2).stderr
