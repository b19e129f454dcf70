"""redact finds the faces that a viewer could bring out, in every picture that it writes."""

import pytest
from pictures import BOX, FIVE_POINTS, Image, given, np, pixels

SOLID = ("--style", "solid", "--color", "magenta")
FEATURES = np.s_[95:150, 195:255]


@pytest.fixture(autouse=True)
def _needs_detector(models):
    models("yunet")


@pytest.fixture
def photo(samples):
    return pixels(samples / "astronaut-lossless.png", "RGB")[:256, :400]


@pytest.fixture
def covered(facemill, tmp_path):
    """What solid redaction covers of an array or a record."""

    def run(source, *options):
        if not isinstance(source, dict):
            Image.fromarray(source.round().astype("u1")).save(tmp_path / "in.png")
            source = {"path": "in.png"}
        facemill("redact", *SOLID, *options, "-o", "out.png", "--existing", "replace", stdin=[source])
        return (pixels(tmp_path / "out.png", "RGBA") == [255, 0, 255, 255]).all(2)

    return run


def halftone(photo, pitch):
    y, x = np.mgrid[: photo.shape[0], : photo.shape[1]] * 2 * np.pi / pitch
    return 255 * (photo.mean(2) / 255 > (np.cos(x + y) + np.cos(x - y)) / 4 + 0.5).repeat(3).reshape(
        photo.shape
    )


@pytest.mark.parametrize(
    "hide",
    [
        lambda photo: photo * 0.05 + 220,
        lambda photo: photo * 0.04,
        lambda photo: halftone(photo, 4.5),
        lambda photo: np.dstack([photo * 0, 255 - photo.mean(2)]),
        lambda photo: np.dstack([photo * 0 + 255, photo.mean(2)]),
    ],
    ids=["faded", "dark", "halftone", "black ink", "white ink"],
)
def test_a_face_that_a_viewer_could_bring_out(covered, photo, hide):
    assert covered(hide(photo))[FEATURES].all()


def test_a_face_across_a_panoramas_seam(covered, photo):
    panorama = np.pad(photo, ((0, 0), (0, 200), (0, 0)), constant_values=128)
    assert np.roll(covered(np.roll(panorama, -222, 1)), 222, 1)[FEATURES].all()


@pytest.mark.parametrize(
    ("name", "crop"),
    [
        ("group.jpg", ["--size", "900x300", "--head", "40%"]),
        ("hopper.jpg", ["--head", "15%", "--pad", "mirror"]),
    ],
)
def test_no_face_is_left_after_an_earlier_step(facemill, samples, name, crop):
    facemill("crop", samples / name, *crop, "-o", "crop.png", "+", "redact", *SOLID, "-o", "out.png")
    before, after = facemill("detect", "crop.png", "out.png").records
    assert len(before["faces"]) > 1
    assert after["faces"] == []


def test_the_boxes_of_a_normal_search_are_covered(facemill, covered, samples):
    mask = covered({"path": str(samples / "group.jpg")}, "--margin", "1px")
    for face in facemill("detect", samples / "group.jpg").record["faces"]:
        x, y, width, height = (round(value) for value in face["box"])
        assert mask[max(y, 0) : y + height, x : x + width].all()
    assert mask.mean() < 0.15


def test_a_kept_face_stays_whole_but_not_its_neighbour(covered, samples):
    faces = [
        {"box": [100, 100, 100, 100], "keep": True},
        {"box": [105, 95, 100, 110], "score": 0.9},
        {"box": [150, 150, 30, 30], "score": 0.3},
        {"box": [190, 100, 100, 100], "score": 0.9},
    ]
    mask = covered({"path": str(samples / "astronaut.jpg"), "faces": faces})
    assert not mask[100:200, 100:188].any()
    assert mask[100:200, 190:290].all()


@pytest.mark.parametrize(("margin", "reach"), [("0", 0), ("25%", 25), ("0.5", 50), ("7px", 7)])
def test_margin(covered, samples, margin, reach):
    mask = covered(given(samples / "astronaut.jpg", [199.5, 199.5, 100, 100]), "--margin", margin)
    assert mask.sum() == (100 + 2 * reach) ** 2


def test_draw_shades_what_redact_covers(facemill, covered, samples, tmp_path):
    photo = samples / "astronaut-lossless.png"
    mask = covered({"path": str(photo)}, "--margin", "30%")
    facemill("draw", photo, "--cover", "--margin", "30%", "-o", "shaded.png")
    shaded = (pixels(tmp_path / "shaded.png", "RGB") != pixels(photo, "RGB")).any(2)
    assert (shaded != mask).sum() < 0.03 * mask.sum()


def test_given_faces_are_vetted(facemill, covered, samples):
    photo = samples / "astronaut.jpg"
    refused = facemill("landmarks", stdin=[given(photo, [0.3, 0.1, 0.2, 0.25])], status=1).record
    assert "fractions" in refused["error"]["message"]

    x, y, width, height = BOX
    assert covered(given(photo, FIVE_POINTS))[y : y + height, x : x + width].mean() > 0.9

    moved = {"path": str(photo), "faces": [{"box": [350, 300, 90, 110], "keypoints": FIVE_POINTS}]}
    result = facemill("draw", "-o", "x.png", stdin=[moved])
    assert "keypoints" not in result.record["faces"][0]
    assert "discarded" in result.stderr
