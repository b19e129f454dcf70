"""crop's presets, heads that stay whole, and sheets to print."""

import json

import pytest
from pictures import Image, np, pixels, swapped_profile
from PIL import ImageDraw, ImageFilter

PRESETS = [
    "us-passport",
    "us-visa",
    "eu-passport",
    "uk-passport",
    "canada-passport",
    "india-visa",
    "china-visa",
]
PLAIN = ("--background", "white", "+", "crop")


@pytest.fixture(autouse=True)
def _needs_segmenter(models):
    models("selfie_segmentation.tflite")


@pytest.fixture
def studio(facemill, samples, tmp_path):
    facemill("segment", samples / "hopper.jpg", "--background", "#f0f0f0", "-o", "studio.png")
    return Image.open(tmp_path / "studio.png")


def failures_of(record):
    return {name for name, check in record["faces"][0]["checks"].items() if not check["pass"]}


def test_the_list_names_every_preset(facemill):
    assert [line.split()[0] for line in facemill("crop", "--preset", "list").text.splitlines()] == PRESETS
    assert "eu-passport" in facemill("crop", "--preset", "mars", "-o", "x", status=2).stderr
    assert "--head" in facemill("crop", "--preset", "us-visa", "--head", "50%", "-o", "x", status=2).stderr


@pytest.mark.parametrize("name", PRESETS)
def test_a_ruler_agrees_with_the_checks(facemill, studio, root, tmp_path, name):
    preset = json.loads((root / f"presets/{name}.json").read_text())
    done = facemill("segment", "studio.png", *PLAIN, "--preset", name, "-o", "id.jpg", "--max-bytes", "9M")
    assert "not checked" in done.stderr
    photo = Image.open(tmp_path / "id.jpg")
    mm = 25.4 / photo.info["dpi"][0]
    assert np.multiply(photo.size, mm) == pytest.approx(preset["size"], abs=0.05)
    points = np.array(facemill("landmarks", "id.jpg").record["faces"][0]["landmarks"])
    crown = (pixels(tmp_path / "id.jpg").min(2) < 128).any(1).argmax()
    ruler = {
        "head": points[8, 1] - crown,
        "room_above": crown,
        "eye_height": photo.height - points[36:48, 1].mean(),
    }
    for rule, length in ruler.items():
        check = done.record["faces"][0]["checks"][rule]
        assert check["value"] == pytest.approx(length * mm, abs=1.2)
        assert preset["limits"].get(rule, {}).items() <= check.items()


def with_dark_glasses(photo):
    for left in (192, 272):
        ImageDraw.Draw(photo).rounded_rectangle((left, 174, left + 64, 220), 14, "#202020")
    return photo


SPOILERS = {
    "roll": lambda photo: photo.rotate(14, Image.BICUBIC, fillcolor="#f0f0f0"),
    "sharpness": lambda photo: photo.filter(ImageFilter.GaussianBlur(5)),
    "exposure": lambda photo: photo.point(lambda value: value // 4),
    "burnt_out": lambda photo: photo.point(lambda value: min(255, value * 2)),
    "resolution": lambda photo: photo.resize((256, 300)),
    "head_cut": lambda photo: photo.crop((0, 100, 512, 600)),
    "colour": lambda photo: photo.convert("L"),
    "eye_light": with_dark_glasses,
}


@pytest.mark.parametrize("rule", SPOILERS)
def test_each_fault_is_named(facemill, studio, tmp_path, rule):
    SPOILERS[rule](studio).save(tmp_path / "bad.png")
    good, bad = facemill(
        "crop", "studio.png", "bad.png", "--preset", "uk-passport", "-o", "ids/", status=1
    ).records
    assert (failures_of(good), bad["error"]["code"]) == (set(), "unfit")
    assert rule in failures_of(bad)
    assert [path.name for path in (tmp_path / "ids").iterdir()] == ["studio_0.png"]


def test_a_reject_lists_all_its_reasons(facemill, samples):
    record = facemill(
        "crop", samples / "astronaut.jpg", "--preset", "eu-passport", "-o", "x.jpg", status=1
    ).record
    assert failures_of(record) == {"mouth_open", "resolution"}
    assert all(name in record["error"]["message"] for name in failures_of(record))


def test_a_flag_is_no_plain_background(facemill, samples):
    record = facemill(
        "crop", samples / "hopper.jpg", "--preset", "eu-passport", "-o", "x.jpg", status=1
    ).record
    assert failures_of(record) == {"background_unevenness", "background_lightness"}


def test_shut_eyes_and_a_turned_head(facemill, studio):
    record = facemill("landmarks", "studio.png").record
    (face,) = record["faces"]
    face["pose"]["yaw"] = 20
    face["landmarks"][37:39] = face["landmarks"][41:39:-1]
    assert failures_of(
        facemill("crop", "--preset", "uk-passport", "-o", "x.jpg", stdin=[record], status=1).record
    ) == {"eyes_open", "yaw"}


@pytest.mark.parametrize(
    ("colour", "fits"), [("#faf8f0", True), ("#ffff00", False), ("#ffc0cb", False), ("#d0e4ff", False)]
)
def test_a_white_background_may_have_no_tint(facemill, samples, colour, fits):
    words = ("--background", colour, "+", "crop", "--preset", "us-passport", "-o", "x.jpg")
    record = facemill("segment", samples / "hopper.jpg", *words, status=0 if fits else 1).record
    assert ("background_tint" in failures_of(record)) != fits


def test_a_preset_can_demand_a_jpeg_in_srgb(facemill, studio, tmp_path):
    red, green, blue = studio.split()
    Image.merge("RGB", (green, red, blue)).save(tmp_path / "swapped.png", icc_profile=swapped_profile())
    facemill("crop", "studio.png", "swapped.png", "--preset", "us-visa", "-o", "ids/")
    plain, converted = (Image.open(tmp_path / f"ids/{name}_0.jpg") for name in ("studio", "swapped"))
    assert (converted.format, converted.mode, converted.info.get("icc_profile")) == ("JPEG", "RGB", None)
    assert np.abs(np.asarray(plain, int) - np.asarray(converted)).mean() < 4
    assert "JPEG" in facemill("crop", "studio.png", "--preset", "us-visa", "-o", "x.png", status=2).stderr


def test_a_preset_of_ones_own_checks_only_what_it_lists(facemill, samples, tmp_path):
    school = {"size": [30, 40], "limits": {"head": {"min": 24, "max": 28}}}
    for more, failures in (({}, set()), ({"strict": True}, {"mouth_open"})):
        (tmp_path / "school.json").write_text(json.dumps(school | more))
        words = (samples / "astronaut.jpg", "--preset", "school.json", "--existing", "replace", "-o", "x.jpg")
        assert failures_of(facemill("crop", *words, status=None).record) == failures


def test_a_preset_of_the_first_version_opens_whole(facemill, root, studio):
    result = facemill("crop", "studio.png", "--preset", root / "tests/fixtures/preset-v1.json", "-o", "x.jpg")
    checks = result.record["faces"][0]["checks"]
    assert (checks["head"]["min"], checks["eye_height"]["max"], checks["background_lightness"]["min"]) == (
        25.4,
        34.9,
        0.8,
    )
    assert result.record["faces"][0]["align"]["size"] == [600, 600] and "warning" not in result.stderr


def test_a_preset_of_ones_own_keeps_the_background(facemill, samples, tmp_path):
    limits = {
        "head": {"min": 20, "max": 22},
        "background_unevenness": {},
        "background_lightness": {},
        "hed": {},
    }
    (tmp_path / "school.json").write_text(json.dumps({"size": [25.4, 30], "dpi": 300, "limits": limits}))
    assert (
        "did you mean head"
        in facemill("crop", samples / "hopper.jpg", "--preset", "school.json", "-o", "x.png").stderr
    )
    photo = pixels(tmp_path / "x.png")
    assert photo.shape == (354, 300, 3)
    assert photo[5, -5, 2] > photo[5, -5, 0] + 50


@pytest.mark.parametrize(
    "options",
    [[], ["--size", "35x45mm", "--head", "34mm"], ["--eye-line", "20%"], ["--size", "100x400"]],
    ids=str,
)
def test_no_head_is_cut(facemill, data, tmp_path, options):
    records = facemill("crop", data / "portrait/images", *options, "-o", "out/").records
    whole = [record for record in records if record["status"] == "ok"]
    assert len(whole) >= 29
    for record in whole:
        (face,) = record["faces"]
        matrix, (width, height) = np.array(face["align"]["matrix"]), face["align"]["size"]
        points = np.c_[face["landmarks"], np.ones(68)] @ matrix.T
        assert (points >= 0).all()
        assert (points < [width, height]).all()
        # The labelled mask, along the crop's top edge above the eyes.
        labelled = np.asarray(Image.open(data / "portrait/masks" / record["name"].replace(".jpg", ".png")))
        edge = np.c_[np.linspace(points[36, 0], points[45, 0]), np.zeros(50)]
        x, y = np.rint((edge - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T).astype(int).T
        inside = (y >= 0) & (y < labelled.shape[0]) & (x >= 0) & (x < labelled.shape[1])
        assert not labelled[y[inside], x[inside]].any(), record["name"]


def test_a_head_that_the_photo_cuts_gets_no_crop(facemill, studio, tmp_path):
    SPOILERS["head_cut"](studio).save(tmp_path / "cut.png")
    assert [face["reason"] for face in facemill("crop", "cut.png", "-o", "a/").record["dropped"]] == [
        "head_cut"
    ]
    assert facemill("crop", "cut.png", "--max-padded", 1, "-o", "b/").record["status"] == "ok"


def test_padding_takes_a_replaced_background_and_is_no_fault(facemill, samples, tmp_path):
    small_head = ("--head", "30%", "--eye-line", "60%", "--faces", "one", "-o", "x.png")
    assert (
        facemill("crop", samples / "hopper.jpg", *small_head, status=1).record["error"]["code"]
        == "max_padded"
    )
    facemill("segment", samples / "hopper.jpg", "--background", "#2040c0", "+", "crop", *small_head)
    photo = pixels(tmp_path / "x.png")
    assert (photo[:, :40] == [32, 64, 192]).all()


def test_upright_off_slides_before_it_pads(facemill, samples):
    photo = samples / "astronaut.jpg"
    options = ("--head", "45%", "--eye-line", "50%", "-o", "x/", "--existing", "replace")
    assert facemill("crop", photo, *options).record["faces"][0]["align"]["padded"] > 0.1
    align = facemill("crop", photo, *options, "--upright", "off").record["faces"][0]["align"]
    assert (align["matrix"][0][1], align["padded"]) == (0, 0)


def test_largest_passes_over_a_doubtful_face(facemill, samples):
    def kept(*faces):
        record = {
            "path": str(samples / "hopper.jpg"),
            "faces": [{"box": [0, 0, side, side], "score": score} for side, score in faces],
        }
        return facemill(
            "draw", "--faces", "largest", "-o", "x.png", "--existing", "replace", stdin=[record]
        ).record["faces"][0]["box"][2]

    assert (
        kept((360, 0.76), (310, 0.94)),
        kept((360, 0.76), (80, 0.94)),
        kept((360, 0.87), (340, 0.95)),
    ) == (310, 360, 360)


@pytest.mark.parametrize(
    ("paper", "inches", "copies"),
    [("4x6in", (4, 6), 8), ("A4", (8.268, 11.693), 30), ("10x15cm", (3.937, 5.906), 6)],
)
@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
def test_print_lays_copies_out_at_true_size(facemill, tmp_path, paper, inches, copies, name):
    Image.new("RGB", (413, 531), "red").save(tmp_path / "id.jpg", dpi=(300, 300))
    facemill("print", "id.jpg", "--paper", paper, "-o", name)
    sheet = Image.open(tmp_path / name)
    assert sheet.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert sorted(sheet.size) == pytest.approx(np.multiply(inches, 300), abs=1)
    values = pixels(tmp_path / name)
    assert (values[..., 0] - values[..., 1] > 128).sum() == pytest.approx(
        copies * 413 * 531, rel=0 if name == "x.png" else 0.01
    )
    assert ((values.max(2) < 200) & (np.ptp(values, axis=2) < 10)).any(), "cut marks"


def test_print_refuses_what_it_cannot_size(facemill, samples, tmp_path):
    Image.new("RGB", (40, 40)).save(tmp_path / "bare.png")
    assert facemill("print", "bare.png", "-o", "x.png", status=1).record["error"]["code"] == "no_density"
    chain = ("crop", samples / "hopper.jpg", "--size", "35x45mm", "+", "print", "-o", "x.png", "--copies")
    assert "holds 8" in facemill(*chain, 9, status=1).record["error"]["message"]
    facemill(*chain, 1)
    assert (pixels(tmp_path / "x.png").min(2) < 255).mean() == pytest.approx(
        35 * 45 / (101.6 * 152.4), abs=0.01
    )
