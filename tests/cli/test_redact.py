"""redact fails closed."""

import io
import json

import pytest
from pictures import BOX, FIVE_POINTS, Image, given, noise, np, pixels, swapped_profile

STYLES = ["blur", "mosaic", "solid"]


@pytest.fixture
def needs_detector(models):
    models("face_detection_full_range_sparse.tflite")


def inside(picture, box):
    x, y, width, height = (round(value) for value in box)
    return picture[max(y, 0) : y + height, max(x, 0) : x + width]


def painted(facemill, *arguments, **options):
    """What solid redaction covers of one picture."""
    solid = ("--style", "solid", "--color", "magenta")
    facemill("redact", *arguments, *solid, "--existing", "replace", "-o", "painted.png", **options)
    return (pixels(facemill.folder / "painted.png", "RGB") == [255, 0, 255]).all(2)


def test_labelled_faces_are_covered(facemill, data, models):
    """Every second photo; docs/anonymise.md has the figures for all of them."""
    models("yunet")
    labels = [json.loads(line) for line in (data / "detect/labels.jsonl").read_text().splitlines()][::2]
    covered = []
    for label in labels:
        mask = painted(facemill, data / "detect" / label["file"])
        boxes = [face["box"] for face in label["faces"] if not face["ignore"] and face["box"][3] >= 16]
        covered += [inside(mask, box).mean() >= 0.9 for box in boxes]
    assert len(covered) > 200
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("side", [12, 40, 300])
def test_no_detail_survives_in_a_box_of_any_size(facemill, tmp_path, style, side):
    """Squares a tenth of the face wide stand for its features."""
    y, x = np.mgrid[: 3 * side, : 3 * side] // max(1, side // 10)
    photo = ((x + y) % 2 * 255).astype(np.uint8)
    Image.fromarray(photo).save(tmp_path / "photo.png")
    box = [side, side, side, side]
    facemill("redact", "--style", style, "-o", "x.png", stdin=[given("photo.png", box)])
    result = pixels(tmp_path / "x.png")
    assert (
        abs((inside(result, box) * (inside(photo, box) - inside(photo, box).mean())).mean()) < 0.05 * 127.5**2
    )
    beyond = side // 2 - 4  # The margin has 4 pixels more.
    assert (result[:beyond] == photo[:beyond]).all()


def test_a_small_box_does_not_bring_back_detail_of_a_large_one(facemill, samples, tmp_path):
    photo = samples / "astronaut-lossless.png"
    facemill("redact", "-o", "one.png", stdin=[given(photo, BOX)])
    facemill("redact", "-o", "two.png", stdin=[given(photo, BOX, [195, 92, 18, 18])])
    assert (pixels(tmp_path / "one.png") == pixels(tmp_path / "two.png")).all()


@pytest.mark.parametrize(
    "trim", [(205, 0, 512, 300), (0, 0, 245, 300), (80, 88, 380, 400), (80, 0, 380, 150)]
)
@pytest.mark.usefixtures("needs_detector")
def test_a_face_cut_by_the_frame_is_covered_entirely(facemill, samples, tmp_path, trim):
    Image.open(samples / "astronaut.jpg").crop(trim).save(tmp_path / "photo.png")
    assert inside(painted(facemill, "photo.png"), np.array(BOX) - [*trim[:2], 0, 0]).all()


@pytest.mark.usefixtures("needs_detector")
def test_a_face_on_its_side_is_found(facemill, samples, tmp_path):
    Image.open(samples / "astronaut.jpg").crop((0, 0, 360, 280)).rotate(90, expand=True).save(
        tmp_path / "photo.png"
    )
    assert inside(np.rot90(painted(facemill, "photo.png"), -1), BOX).all()


def test_regions_nest_and_unknown_eyes_mean_the_whole_face(facemill, samples):
    boxed = given(samples / "astronaut.jpg", BOX)
    record = boxed | {"faces": [{"box": BOX, "keypoints": FIVE_POINTS}]}
    eyes, face, head = (
        painted(facemill, "--region", region, stdin=[record]) for region in ("eyes", "face", "head")
    )
    assert inside(eyes, [190, 93, 70, 18]).all()
    assert not eyes[142, 223]
    assert inside(face, BOX).all()
    assert inside(head, [155, 15, 140, 175]).all()
    assert (painted(facemill, "--region", "eyes", stdin=[boxed]) == face).all()


@pytest.mark.parametrize("style", STYLES)
def test_colour_under_alpha_goes_and_opacity_is_covered_too(facemill, tmp_path, style):
    photo = noise(90, 90, 4)
    photo[::2, :, 3] = 0
    Image.fromarray(photo).save(tmp_path / "photo.png")
    facemill("redact", "--style", style, "-o", "x.png", stdin=[given("photo.png", [20, 20, 50, 50])])
    result = pixels(tmp_path / "x.png")
    assert (result[:4:2, :, :3] == 0).all()
    assert result[20:70, 20:70].std((0, 1)).max() < 20


@pytest.mark.usefixtures("needs_detector")
def test_a_nearly_transparent_face_is_found(facemill, samples, tmp_path):
    photo = Image.open(samples / "astronaut.jpg").crop((0, 0, 360, 280))
    photo.putalpha(1)
    photo.save(tmp_path / "photo.png")
    assert inside(painted(facemill, "photo.png"), BOX).all()


@pytest.mark.parametrize("extension", ["jpg", "png", "webp"])
@pytest.mark.parametrize("faces", [[BOX], []])
def test_metadata_is_written_from_an_allow_list(facemill, samples, tmp_path, extension, faces):
    exif = Image.Exif()
    exif.update({0x010E: "SECRET description", 0x0132: "2001:02:03 04:05:06", 0x8298: "Copyright notice"})
    exif.get_ifd(0x8825)[0x0012] = "SECRET place"
    file = io.BytesIO()
    kind = Image.registered_extensions()[f".{extension}"]
    Image.open(samples / "astronaut.jpg").save(
        file, kind, exif=exif, icc_profile=swapped_profile(), xmp=b"SECRET xmp", comment="SECRET"
    )
    name = f"photo.{extension}"
    (tmp_path / name).write_bytes(file.getvalue() + b"SECRET video")
    facemill("redact", "-o", "plain", stdin=[given(name, *faces)])
    facemill("redact", "--keep-metadata", "date,copyright", "-o", "dated", stdin=[given(name, *faces)])
    for folder, tags in [("plain", set()), ("dated", {0x0132, 0x8298})]:
        assert b"SECRET" not in (tmp_path / folder / name).read_bytes()
        assert set(Image.open(tmp_path / folder / name).getexif()) & {0x010E, 0x0132, 0x8298, 0x8825} == tags
        assert Image.open(tmp_path / folder / name).info["icc_profile"] == swapped_profile()


@pytest.mark.parametrize("orientation", [1, 6])
def test_jpeg_blocks_away_from_faces_are_exact(facemill, samples, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    turns = 0 if orientation == 1 else 1
    Image.open(samples / "astronaut.jpg").rotate(90 * turns).save(
        tmp_path / "photo.jpg", quality=60, exif=exif
    )
    facemill("redact", "-o", "x.jpg", stdin=[given("photo.jpg", BOX)])
    same = np.rot90((pixels(tmp_path / "x.jpg") == pixels(tmp_path / "photo.jpg")).all(2), -turns).copy()
    assert inside(same, BOX).mean() < 0.01
    inside(same, [125, 10, 200, 220])[:] = True
    assert same.all()


@pytest.mark.usefixtures("needs_detector")
def test_the_output_tree_is_complete_but_for_failures(facemill, samples, tmp_path):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (64, 64), "teal").save(tmp_path / "in/empty.png")
    (tmp_path / "in/cut.jpg").write_bytes((samples / "hopper.jpg").read_bytes()[:20000])
    records = facemill("redact", "in", "-o", "out", status=1).records
    assert [record["status"] for record in records] == ["error", "no_face"]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["empty.png"]


def test_records_are_obeyed_but_not_those_of_a_normal_search(facemill, samples, tmp_path):
    record = given(samples / "astronaut.jpg", [400, 400, 30, 30])
    mask = painted(facemill, stdin=[record | {"search": "thorough"}])
    assert inside(mask, [400, 400, 30, 30]).all()
    assert not mask[:390].any()

    rejected = facemill("redact", "-o", "out", stdin=[record | {"search": "normal"}], status=1).record
    assert (rejected["status"], rejected["error"]["code"]) == ("rejected", "normal_search")
    assert not (tmp_path / "out/astronaut.jpg").exists()
    assert (painted(facemill, "--trust-faces", stdin=[record | {"search": "normal"}]) == mask).all()


def test_a_box_that_would_cover_nothing_is_an_error(facemill, samples, tmp_path):
    record = given(samples / "hopper.jpg", [400, 700, 300, 300])
    assert facemill("redact", "-o", "out", stdin=[record], status=1).record["error"]["code"] == "bad_record"
    assert not list(tmp_path.glob("out/**/*.jpg"))


def test_faces_that_a_filter_leaves_visible_are_reported(facemill, samples):
    record = given(samples / "hopper.jpg", [100, 100, 200, 200], [10, 10, 20, 20])
    assert "stay visible" not in facemill("redact", "-o", "all", stdin=[record]).stderr
    said = facemill("redact", "--min-size", 50, "-o", "large", stdin=[record]).stderr
    assert "stay visible" in said
    assert "1 face; 1 dropped for min_size" in said


def test_a_colour_needs_the_solid_style(facemill):
    assert "--style solid" in facemill("redact", "x.jpg", "--color", "red", "-o", "out", status=2).stderr
