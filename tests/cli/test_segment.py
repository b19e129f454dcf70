"""segment: masks, cut-outs and backgrounds."""

import pytest
from pictures import Image, np, pixels

SKIN, NOSE, L_EYE, R_EYE, MOUTH, U_LIP, L_LIP, HAIR = 1, 2, 4, 5, 10, 11, 12, 13


@pytest.fixture(autouse=True)
def _needs_segmenter(models):
    models("selfie_segmentation.tflite")


@pytest.fixture
def segment(facemill, samples, tmp_path):
    def run(*options, photo="astronaut-lossless.png"):
        facemill("segment", samples / photo, *options, "-o", "made.png", "--existing", "replace")
        return pixels(tmp_path / "made.png")

    return run


def test_person_f1(facemill, data, score, tmp_path):
    facemill("segment", data / "portrait/images", "-o", "masks")
    assert score("masks", data / "portrait", tmp_path / "masks")["person"] >= 0.985


def test_parts_f1(facemill, data, score, tmp_path):
    photos = sorted((data / "parsing/images").iterdir())[:60]
    (tmp_path / "set/masks").mkdir(parents=True)
    for name in ["classes.txt", *(f"masks/{photo.stem}.png" for photo in photos)]:
        (tmp_path / "set" / name).symlink_to(data / "parsing" / name)
    facemill("segment", "--what", "parts", *photos, "-o", "masks")
    f1 = score("masks", tmp_path / "set", tmp_path / "masks")
    least = {"skin": 0.80, "nose": 0.80, "eye": 0.73, "u_lip": 0.70, "lip": 0.70}
    assert {name: f1[name] for name in least if f1[name] < least[name]} == {}


def test_parts_lie_on_the_subjects_own_sides(segment):
    parts = segment("--what", "parts")
    assert parts.shape == (512, 512)
    places = {(203, 101): R_EYE, (247, 103): L_EYE, (224, 122): NOSE, (223, 146): MOUTH, (195, 125): SKIN}
    assert {(x, y): parts[y, x] for x, y in places} == places
    lips = segment("--keep", "u_lip,l_lip")
    assert lips.any()
    assert (lips == 255 * np.isin(parts, [U_LIP, L_LIP])).all()


def test_hair_in_a_portrait_and_in_a_group(segment, models):
    models("hair_segmentation.tflite")
    hair = segment("--what", "hair")
    assert hair[40, 225] > 200
    assert hair[125, 195] < 50
    assert segment("--what", "parts", photo="group.jpg")[40, 225] == HAIR


def test_each_crop_gets_its_own_mask(facemill, samples, tmp_path):
    chain = ["align", samples / "group.jpg", "--size", 128, "+", "segment", "--what", "parts"]
    record = facemill(*chain, "-o", "parts").record
    assert record["segmenter"] == "mesh-parts"
    assert [pixels(tmp_path / face["outputs"][0]["path"])[75, 64] for face in record["faces"]] == [NOSE] * 4


def test_parts_need_a_face_but_a_person_mask_does_not(facemill, tmp_path):
    Image.new("RGB", (90, 60), "teal").save(tmp_path / "blank.jpg")
    record = facemill("segment", "blank.jpg", "--what", "parts", "-o", "parts").record
    assert (record["status"], record["outputs"]) == ("no_face", [])
    facemill("segment", "blank.jpg", "-o", "person")
    assert pixels(tmp_path / "person/blank.png").shape == (60, 90)


def test_backgrounds_leave_the_person_alone(segment, samples, tmp_path):
    photo = pixels(samples / "astronaut-lossless.png")
    face, corner = np.s_[80:160, 195:255], np.s_[:100, 400:]
    Image.new("L", (40, 30), 77).save(tmp_path / "grey.png")
    for options, expected in [(["#204080"], [32, 64, 128]), (["grey.png"], [77, 77, 77])]:
        result = segment("--background", *options)
        assert (result[face] == photo[face]).all()
        assert (result[corner] == expected).all()

    cutout = segment("--cutout")
    assert (cutout[face] == np.dstack([photo, np.full((512, 512), 255)])[face]).all()
    assert not cutout[corner][..., 3].any()

    blurred = segment("--background", "blur")
    assert (blurred[face] == photo[face]).all()
    assert np.abs(np.diff(blurred[corner], axis=1)).max() < np.abs(np.diff(photo[corner], axis=1)).max() / 4


def test_a_cutouts_edge_follows_the_full_picture(facemill, samples, tmp_path):
    """The person is given an outline far sharper than the network's mask, and it must come back."""
    facemill("segment", samples / "hopper.jpg", "-o", "rough.png")
    size = (1536, 1800)
    truth = np.asarray(Image.open(tmp_path / "rough.png").resize(size, Image.BICUBIC)) > 127
    photo = np.asarray(Image.open(samples / "hopper.jpg").resize(size))
    Image.fromarray(np.where(truth[..., None], photo, np.uint8([90, 200, 120]))).save(
        tmp_path / "a.jpg", quality=98
    )
    facemill("segment", "a.jpg", "-o", "mask.png")
    facemill("segment", "a.jpg", "--cutout", "-o", "cutout.png")
    mask, alpha = pixels(tmp_path / "mask.png"), pixels(tmp_path / "cutout.png")[..., 3]
    outline = np.diff(truth, axis=1)
    assert np.abs(np.diff(alpha, axis=1))[outline].mean() > 3 * np.abs(np.diff(mask, axis=1))[outline].mean()
    assert np.abs(alpha - 255 * truth).mean() < np.abs(mask - 255 * truth).mean()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--keep", "beak"], "u_lip"),
        (["--cutout", "--background", "red"], "either"),
        (["--background", "bleu"], "blur"),
        (["--background", "absent.jpg"], "absent.jpg"),
        (["--segmenter", "./absent.onnx"], "manifest"),
    ],
)
def test_wrong_usage(facemill, samples, options, words):
    assert words in facemill("segment", samples / "hopper.jpg", *options, "-o", "x.png", status=2).stderr


def test_a_background_is_never_overwritten(facemill, models, samples, tmp_path):
    models("selfie_segmentation.tflite")
    Image.new("RGB", (8, 8), "blue").save(tmp_path / "wall.png")
    before = (tmp_path / "wall.png").read_bytes()
    options = ["--background", "wall.png", "--existing", "replace", "-o", "wall.png"]
    result = facemill("segment", samples / "hopper.jpg", *options, status=1)
    assert result.record["error"]["code"] == "overwrites_input"
    assert (tmp_path / "wall.png").read_bytes() == before


@pytest.mark.parametrize("sheet", [[], ["--sheet"]])
def test_draw_colours_a_parts_mask(facemill, models, samples, tmp_path, sheet):
    models("face_landmark.tflite")
    facemill(
        "align",
        samples / "hopper.jpg",
        "+",
        "segment",
        "--what",
        "parts",
        "+",
        "draw",
        *sheet,
        "-o",
        "out.png",
    )
    drawn = pixels(tmp_path / "out.png")[..., :3].reshape(-1, 3)
    colours, counts = np.unique(drawn[np.ptp(drawn, axis=1) > 80], axis=0, return_counts=True)
    assert counts.sum() > len(drawn) / 8 and len(colours[counts > 15]) >= 5
