"""composite pastes back what another program has made of align's crops."""

import pytest
from pictures import BOX, FIVE_POINTS, Image, given, np, pixels, swapped_profile

NOSE, MOUTH, EYE = (127, 224), (145, 223), (101, 203)


@pytest.fixture
def photo(samples):
    return samples / "astronaut-lossless.png"


@pytest.fixture
def paste(facemill, tmp_path):
    """Aligns a face, lets `edit` change the crop, and returns the composite's path."""

    def run(photo, edit, *options, points=FIVE_POINTS, align=("--size", 256), suffix=".png"):
        record = given(photo, points)
        record["faces"][0]["box"] = (BOX + np.pad(np.subtract(points, FIVE_POINTS)[0], (0, 2))).tolist()
        replace = ["--existing", "replace"]
        record = facemill("align", *align, *replace, "-o", "crops/{stem}_{face}.png", stdin=[record]).record
        crop = tmp_path / record["faces"][0]["outputs"][0]["path"]
        (tmp_path / "edited").mkdir(exist_ok=True)
        edit(Image.open(crop)).save(tmp_path / "edited" / crop.with_suffix(suffix).name, quality=95)
        result = facemill("composite", "--from", "edited", *options, *replace, "-o", "out", stdin=[record])
        return tmp_path / result.record["outputs"][-1]["path"]

    return run


def greener(crop):
    return Image.fromarray(np.clip(np.asarray(crop) + np.array([-40, 40, -40]), 0, 255).astype(np.uint8))


@pytest.mark.parametrize("pad", ["blur", "red"])
@pytest.mark.parametrize("trim", [(0, 0, 512, 512), (160, 40, 300, 200)])
def test_an_unedited_crop_leaves_no_seam(paste, photo, tmp_path, trim, pad):
    Image.open(photo).crop(trim).save(tmp_path / "photo.png")
    result = paste(
        "photo.png",
        lambda crop: crop,
        points=np.array(FIVE_POINTS) - trim[:2],
        align=["--size", 128, "--pad", pad],
    )
    assert np.abs(pixels(result) - pixels(tmp_path / "photo.png")).max() <= 1


def test_a_small_lossy_crop_costs_no_detail(paste, photo):
    result = paste(photo, lambda crop: crop, align=["--size", 96], suffix=".jpg")
    assert np.abs(pixels(result) - pixels(photo))[50:165, 165:285].mean() < 2.5


def test_an_enlarged_crop_in_another_format_lands_in_place(paste, photo):
    result = paste(
        photo, lambda crop: greener(crop).resize((700, 700), Image.Resampling.LANCZOS), suffix=".tif"
    )
    difference = pixels(result) - pixels(photo)
    assert np.abs(pixels(result) - np.asarray(greener(Image.open(photo))))[50:165, 165:285].mean() < 2
    assert 5 < difference[105, 146, 1] < 35, "the edge is feathered"
    difference[12:200, 131:319] = 0
    assert not difference.any()


def test_jpeg_blocks_outside_the_mask_are_exact(paste, samples):
    changed = (pixels(paste(samples / "astronaut.jpg", greener)) != pixels(samples / "astronaut.jpg")).any(2)
    assert changed[NOSE]
    changed[:210, 126:322] = False
    assert not changed.any()


def test_matching_colour_undoes_a_cast(paste, photo):
    result = paste(photo, lambda crop: crop.point(lambda value: 0.7 * value + 10), "--match-color")
    assert np.abs(pixels(result) - pixels(photo))[50:165, 165:285].mean() < 1.5


def test_parts_are_kept_or_excluded(paste, photo, models):
    models("face_landmark.tflite")
    lips = "mouth,u_lip,l_lip"
    kept, excluded = (
        pixels(paste(photo, greener, option, lips))[..., 0] - pixels(photo)[..., 0]
        for option in ("--keep", "--exclude")
    )
    assert kept[MOUTH] < -35
    assert not kept[:130].any()
    assert excluded[MOUTH] == 0
    assert excluded[NOSE] < -35


def test_what_is_transparent_in_the_crop_shows_the_photo(paste, photo):
    def lower_half(crop):
        crop = greener(crop).convert("RGBA")
        crop.paste((0, 0, 0, 0), (0, 0, 256, 145))
        return crop

    difference = pixels(paste(photo, lower_half)) - pixels(photo)
    assert not difference[EYE].any()
    assert difference[MOUTH][0] < -35


def test_a_crop_in_another_profile_is_converted(paste, photo):
    def swap(crop):
        swapped = Image.fromarray(np.asarray(crop)[..., [1, 0, 2]])
        swapped.info["icc_profile"] = swapped_profile()
        return swapped

    assert np.abs(pixels(paste(photo, swap)) - pixels(photo))[50:165, 165:285].mean() < 1


def test_a_chain_pastes_its_own_crops(facemill, photo, tmp_path):
    words = "align + redact --style solid --color blue + composite -o x.png"
    facemill(*words.split(), stdin=[given(photo, FIVE_POINTS)])
    assert pixels(tmp_path / "x.png").shape == (512, 512, 3)
    assert pixels(tmp_path / "x.png")[NOSE].tolist() == [0, 0, 255]


def test_faults_name_their_cause(facemill, photo, tmp_path):
    def error(record, folder):
        return facemill("composite", "--from", folder, "-o", "out", stdin=[record], status=1).record["error"]

    record = facemill("align", "-o", "crops", stdin=[given(photo, FIVE_POINTS) | {"name": "a.png"}]).record
    assert error(given(photo, FIVE_POINTS), "crops")["code"] == "no_alignment"
    assert "elsewhere/a_0.png" in error(record, "elsewhere")["message"]
    Image.new("RGB", (512, 400)).save(tmp_path / "crops/a_0.png")
    assert error(record, "crops")["code"] == "crop_shape"
    (tmp_path / "crops/a_0.png").write_bytes(b"")
    assert "crops/a_0.png" in error(record, "crops")["message"]
    assert not (tmp_path / "out/a.png").exists()


def test_an_edit_saved_beside_its_crop_is_not_passed_over(facemill, photo, tmp_path):
    record = facemill("align", "-o", "crops/{stem}_{face}.png", stdin=[given(photo, FIVE_POINTS)]).record
    crop = tmp_path / record["faces"][0]["outputs"][0]["path"]
    greener(Image.open(crop)).save(crop.with_suffix(".jpg"))
    record["name"] = photo.name
    error = facemill("composite", "--from", "crops", "-o", "out", stdin=[record], status=1).record["error"]
    assert error["code"] == "several_crops"
    assert crop.name in error["message"]
    assert crop.with_suffix(".jpg").name in error["message"]
    facemill("composite", "--from", "crops/{stem}_{face}.jpg", "-o", "out", stdin=[record])


def test_an_edited_crop_is_never_overwritten(facemill, photo, tmp_path):
    record = facemill("align", "-o", "edit.png", stdin=[given(photo, FIVE_POINTS)]).record
    before = (tmp_path / "edit.png").read_bytes()
    result = facemill("composite", "--existing", "replace", "-o", "edit.png", stdin=[record], status=1)
    assert result.record["error"]["code"] == "overwrites_input"
    assert (tmp_path / "edit.png").read_bytes() == before


def test_neighbours_do_not_undo_each_other(facemill, tmp_path):
    Image.new("RGB", (500, 300), (100, 100, 100)).save(tmp_path / "two.png")
    record = given("two.png", FIVE_POINTS, np.add(FIVE_POINTS, [100, 0]))
    aligned = facemill("align", "--size", "128", "-o", "crops/", stdin=[record]).record
    for face in aligned["faces"]:
        colour = (200, 100, 100) if face["box"][0] < 250 else (100, 100, 200)
        Image.new("RGB", (128, 128), colour).save(tmp_path / face["outputs"][0]["path"])
    facemill("composite", "-o", "out.png", stdin=[aligned])
    row = pixels(tmp_path / "out.png")[120]
    assert (row[200:255] == [200, 100, 100]).all()
    assert (row[295:350] == [100, 100, 200]).all()
    assert row[200:350].sum(1).min() >= 398


def test_kept_parts_agree_with_segment(facemill, paste, photo, models, tmp_path):
    models("face_landmark.tflite")
    facemill("segment", photo, "--what", "parts", "-o", "parts.png")
    parts = pixels(tmp_path / "parts.png")
    whole, kept = (
        np.abs(pixels(paste(photo, greener, *words)) - pixels(photo)).sum(2)
        for words in ([], ["--keep", "skin,nose"])
    )
    skin, eyes, brows, lips = (
        kept[np.isin(parts, own)].sum() / whole[np.isin(parts, own)].sum()
        for own in ([1], [4, 5], [6, 7], [11, 12])
    )
    assert skin > 0.7 and max(eyes, brows, lips) < 0.2


@pytest.mark.parametrize(("field", "size", "edge"), [("", 512, 135), ("_{face}", 64, 40)])
def test_an_own_mask_is_of_the_photo_or_of_the_crop(paste, photo, tmp_path, field, size, edge):
    (tmp_path / "masks").mkdir()
    mask = Image.new("L", (size, size))
    mask.paste(255, (0, edge, size, size))
    mask.save(tmp_path / f"masks/{photo.stem}{field.format(face=0)}.png")
    change = np.abs(
        pixels(paste(photo, greener, "--mask", f"masks/{{stem}}{field}.png")) - pixels(photo)
    ).sum(2)
    assert change[EYE] == 0 and change[MOUTH] > 60
