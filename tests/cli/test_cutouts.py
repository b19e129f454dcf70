"""Cut-outs, on composites whose alpha is known."""

import json

import pytest
from pictures import Image, np, pixels

GREEN = np.array([40, 180, 70])


def save(array, path):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(array.round().astype("u1")).save(path)


@pytest.fixture
def disc(tmp_path):
    """A brown disc with a wide soft edge, on green. Gives its alpha."""
    y, x = np.mgrid[:200, :240]
    alpha = np.clip((70 - np.hypot(x - 120, y - 100)) / 4, 0, 1)[..., None]
    save(alpha * [150, 90, 60] + (1 - alpha) * GREEN, tmp_path / "in/disc.png")
    return alpha


def test_an_own_mask_keeps_its_alpha_and_loses_the_old_colour(facemill, disc, tmp_path):
    save(disc[..., 0] * 255, tmp_path / "masks/disc.png")
    facemill("segment", "in", "--mask", "masks", "--cutout", "-o", "out")
    cutout = pixels(tmp_path / "out/disc.png")
    assert np.abs(cutout[..., 3:] - disc * 255).max() <= 1
    assert np.abs(cutout[..., :3] - [150, 90, 60])[disc[..., 0] > 0.1].max() < 12


@pytest.mark.parametrize(
    "form",
    [lambda mask: mask, lambda mask: mask[::2, ::2] * 255, lambda mask: np.dstack([mask * 0, mask * 255])],
)
def test_own_masks_may_be_classes_smaller_or_cutouts(facemill, disc, tmp_path, form):
    save(form(disc[..., 0].round()), tmp_path / "masks/disc-m.png")
    facemill("segment", "in", "--mask", "masks/{stem}-m.png", "-o", "out")
    assert np.abs(pixels(tmp_path / "out/disc.png") - disc[..., 0] * 255).mean() < 4


@pytest.mark.usefixtures("disc")
def test_a_missing_mask_is_named(facemill):
    error = facemill("segment", "in", "--mask", "masks", "--cutout", "-o", "out", status=1).record["error"]
    assert (error["code"], "masks/disc.png" in error["message"]) == ("not_found", True)


@pytest.mark.parametrize(
    ("name", "file"), [("selfie", "selfie_segmentation.tflite"), ("modnet", "modnet.onnx")]
)
def test_no_rim_of_the_old_background_stays(facemill, models, samples, tmp_path, name, file):
    models(file)
    facemill("segment", samples / "hopper.jpg", "--segmenter", name, "-o", "alpha.png")
    alpha = np.clip(pixels(tmp_path / "alpha.png")[..., None] / 64 - 1.5, 0, 1)
    save(alpha * pixels(samples / "hopper.jpg") + (1 - alpha) * GREEN, tmp_path / "green.png")
    facemill("segment", "green.png", "--segmenter", name, "--background", "white", "-o", "white.png")

    def green_pixels(file):
        picture = pixels(tmp_path / file, "RGB")
        return (picture[..., 1] - picture[..., ::2].max(2) > 20) & (alpha[..., 0] > 0)

    assert green_pixels("white.png").sum() < 0.15 * green_pixels("green.png").sum()


def test_modnet_is_the_default_for_cutouts_alone(facemill, models, samples):
    models("modnet.onnx")
    assert (
        facemill("segment", samples / "hopper.jpg", "--cutout", "-o", "a.png").record["segmenter"] == "modnet"
    )
    assert facemill("segment", samples / "hopper.jpg", "-o", "b.png").record["segmenter"] == "selfie"


def test_islands_without_a_face_are_dropped(facemill, models, samples, tmp_path):
    """The network here marks whatever is not black."""
    models("yunet")
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 8, opset_import: ["": 13]>
        bright (float[1,3,256,256] x) => (float[1,1,256,256] y) {
        most = ReduceMax<axes = [1]>(x)  y = HardSigmoid<alpha = 50.0, beta = 0.0>(most) }"""
    onnx.save(pytest.importorskip("onnx.parser").parse_model(text), tmp_path / "bright.onnx")
    manifest = {"v": 1, "weights": {"file": "bright.onnx"}, "input": {"size": 256}}
    manifest["output"] = {"decoder": "probabilities", "classes": ["background", "person"], "matte": True}
    (tmp_path / "bright.json").write_text(json.dumps(manifest))

    scene = np.zeros((512, 512, 3))
    scene[100:, :300] = scene[400:440, 400:440] = 200
    scene[20:170, 360:480] = pixels(samples / "astronaut.jpg")[45:195, 165:285].clip(20)
    save(scene, tmp_path / "scene.png")
    facemill("segment", "scene.png", "--segmenter", "bright.json", "--cutout", "-o", "out.png")
    alpha = pixels(tmp_path / "out.png")[..., 3]
    assert (alpha[300, 150], alpha[100, 420], alpha[400:440, 400:440].max()) == (255, 255, 0)


def test_a_format_without_transparency_says_what_it_did(facemill, disc, tmp_path):
    save(disc[..., 0] * 255, tmp_path / "masks/disc.png")
    assert "on white" in facemill("segment", "in", "--mask", "masks", "--cutout", "-o", "out.jpg").stderr
    assert pixels(tmp_path / "out.jpg")[:10].min() > 250


def test_a_picture_of_nobody_is_rejected(facemill, models, tmp_path):
    models("selfie_segmentation.tflite")
    Image.new("RGB", (300, 200), "#d8d4cc").save(tmp_path / "wall.png")
    assert (
        facemill("segment", "wall.png", "--cutout", "-o", "out.png", status=1).record["error"]["code"]
        == "no_person"
    )
    assert not (tmp_path / "out.png").exists()


@pytest.mark.parametrize("segmenter", ["selfie", "modnet"])
def test_small_people_keep_their_faces_and_bodies(facemill, models, samples, tmp_path, segmenter):
    models({"selfie": "selfie_segmentation.tflite", "modnet": "modnet.onnx"}[segmenter])
    team = Image.new("RGB", (1600, 1000), "#7a9a6a")
    places = [(60 + 260 * i, 80 + 330 * (i % 3)) for i in range(6)]
    for place in places:
        team.paste(Image.open(samples / "hopper.jpg").resize((128, 150)), place)
    team.save(tmp_path / "team.png")
    facemill("segment", "team.png", "--segmenter", segmenter, "--cutout", "-o", "out.png")
    alpha = pixels(tmp_path / "out.png")[..., 3]
    assert [(alpha[y + 55, x + 66] > 240, alpha[y + 125, x + 90] > 200) for x, y in places] == [
        (True, True)
    ] * 6
    assert (alpha > 127).mean() < 0.1


def test_a_face_that_cannot_be_kept_rejects_the_photo(facemill, models, samples):
    models("selfie_segmentation.tflite")
    record = {
        "path": str(samples / "hopper.jpg"),
        "faces": [{"box": [180, 110, 170, 220]}, {"box": [440, 20, 50, 60]}],
    }
    assert (
        facemill("segment", "--cutout", "-o", "out.png", stdin=[record], status=1).record["error"]["code"]
        == "loses_person"
    )
