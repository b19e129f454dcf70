"""Faces and names in XMP, checked with ExifTool."""

import json
import shutil
import subprocess

import pytest
from batches import codes, tree
from pictures import Image
from PIL import ImageOps

BOX = [9.5, 19.5, 30, 20]


def exiftool(*words):
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")
    return subprocess.run(["exiftool", *map(str, words)], stdout=subprocess.PIPE, check=True).stdout


def tags_of(path):
    (tags,) = json.loads(exiftool("-json", "-struct", "-G1", "-xmp:all", path))
    return {
        name.split(":")[-1] if "mwg" in name or "dc:" in name else name: value
        for name, value in tags.items()
        if name != "SourceFile"
    }


def names_in(path):
    return [region.get("Name") for region in tags_of(path)["RegionInfo"]["RegionList"]]


def photo(path, orientation=1):
    """Stores a picture with one white patch, and gives that patch's box in the upright picture."""
    stored = Image.new("RGB", (100, 60))
    stored.paste("white", (10, 20, 40, 40))
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(path, "JPEG", exif=exif, quality=100)
    left, top, right, bottom = ImageOps.exif_transpose(Image.open(path)).point(lambda v: v > 127).getbbox()
    return [left - 0.5, top - 0.5, right - left, bottom - top]


def named(path, *people):
    return {
        "path": str(path),
        "faces": [{"box": [i * 45 + 9.5, 19.5, 30, 20], "person": person} for i, person in enumerate(people)],
    }


def export(facemill, *records, words=(), **options):
    return facemill("export", "--to", "xmp", *words, stdin=list(records), **options)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_regions_are_of_the_stored_picture_both_ways(facemill, tmp_path, orientation):
    box = photo(tmp_path / "a.jpg", orientation)
    before = (tmp_path / "a.jpg").read_bytes()
    export(facemill, {"path": "a.jpg", "faces": [{"box": box, "person": "Ann"}]})
    info = tags_of(tmp_path / "a.jpg.xmp")["RegionInfo"]
    (region,) = info["RegionList"]
    assert [region["Area"][key] for key in "XYWH"] == pytest.approx([0.25, 0.5, 0.3, 1 / 3], abs=1e-4)
    assert (info["AppliedToDimensions"], region["Type"]) == ({"W": 100, "H": 60, "Unit": "pixel"}, "Face")
    assert (tmp_path / "a.jpg").read_bytes() == before

    for name, words in (
        (
            "b.jpg",
            "-RegionInfo={RegionList=[{Type=Face,Name=Ann,Area={X=0.25,Y=0.5,W=0.3,H=0.333333}},{Type=Pet,Name=Rex,Area={X=0.7,Y=0.5,W=0.1,H=0.1}}]}",
        ),
        (
            "c.jpg",
            "-RegionInfoMP={Regions=[{PersonDisplayName=Ann,Rectangle=0.1|, 0.333333|, 0.3|, 0.333333}]}",
        ),
    ):
        exiftool("-q", words, "-o", tmp_path / name, tmp_path / "a.jpg")
    records = facemill("import", "--from", "xmp", ".").records
    assert [[(face["person"], face["box"]) for face in record["faces"]] for record in records] == [
        [("Ann", pytest.approx(box, abs=0.02))]
    ] * 3


REAL = {
    "lightroom-turned-6.jpg": {"Joe": [467, 1089, 123, 133]},
    "digikam.jpg": {"Marie Curie": [262, 146, 95, 139], "Pierre Curie": [537, 83, 81, 169]},
    "digikam-turned-6.jpg": {"Marie Curie": [262, 146, 95, 139], "Pierre Curie": [537, 83, 81, 169]},
    "windows-photo-gallery.jpg": {"Bill Murray": [516, 282, 246, 246]},
    "mylio-resized.jpg": {"America": [555, 436, 79, 99]},
}


@pytest.mark.parametrize("name", REAL)
def test_what_photo_managers_wrote_is_read(facemill, data, name):
    faces = facemill("import", "--from", "xmp", data / "real/xmp" / name).record["faces"]
    assert {face["person"]: face["box"] for face in faces} == {
        person: pytest.approx(box, abs=1.5) for person, box in REAL[name].items()
    }


@pytest.mark.parametrize("name", ["lightroom-sidecar.xmp", "digikam-sidecar.xmp"])
def test_a_sidecar_keeps_all_that_is_not_ours(facemill, data, tmp_path, name):
    photo(tmp_path / "a.jpg")
    shutil.copyfile(data / "real/xmp" / name, tmp_path / "a.xmp")
    before = tags_of(tmp_path / "a.xmp")
    record = {"path": "a.jpg", "faces": [{"box": [0, 45, 10, 10], "person": "Ann"}]}
    export(facemill, record)
    assert "Ann" in names_in(tmp_path / "a.xmp") and "Ann" in tags_of(tmp_path / "a.xmp")["Subject"]
    export(facemill, record | {"faces": []})
    assert tags_of(tmp_path / "a.xmp") == before
    assert sorted(tree(tmp_path)) == ["a.jpg", "a.xmp"]


def test_exporting_again_replaces_only_our_names(facemill, tmp_path):
    photo(tmp_path / "a.jpg")
    sidecar = tmp_path / "a.jpg.xmp"
    export(facemill, named("a.jpg", "Ann", "Bo"))
    first = sidecar.read_bytes()
    assert (
        "sidecars written: 0" in export(facemill, named("a.jpg", "Ann", "Bo")).stderr
        and sidecar.read_bytes() == first
    )

    sidecar.write_bytes(first.replace(b">Bo</mwg-rs:Name>", b">Bob</mwg-rs:Name>"))
    exiftool("-q", "-overwrite_original", "-Subject+=holiday", "-Rating=4", sidecar)
    assert "another program" in export(facemill, named("a.jpg", "Anna", "Bo")).stderr
    tags = tags_of(sidecar)
    assert (names_in(sidecar), sorted(tags["Subject"]), tags["XMP-xmp:Rating"]) == (
        ["Bob", "Anna"],
        ["Anna", "holiday"],
        4,
    )


def test_a_new_sidecar_hides_nothing_that_the_photo_has(facemill, tmp_path):
    photo(tmp_path / "a.jpg")
    regions = "-RegionInfoMP={Regions=[{PersonDisplayName=Old,Rectangle=0.6|, 0.3|, 0.2|, 0.2}]}"
    exiftool("-q", "-overwrite_original", "-Subject=holiday", regions, tmp_path / "a.jpg")
    export(facemill, named("a.jpg", "Ann"))
    assert (names_in(tmp_path / "a.jpg.xmp"), tags_of(tmp_path / "a.jpg.xmp")["Subject"]) == (
        ["Old", "Ann"],
        ["holiday", "Ann"],
    )


@pytest.mark.parametrize("name", ['<b> & "Zoë" \'s', "A/B|C", "=1+1", "李 明"])
def test_names_stay_text(facemill, tmp_path, name):
    photo(tmp_path / "a.jpg")
    export(facemill, named("a.jpg", name))
    assert names_in(tmp_path / "a.jpg.xmp") == tags_of(tmp_path / "a.jpg.xmp")["Subject"] == [name]
    assert facemill("import", "--from", "xmp", "a.jpg.xmp").record["faces"][0]["person"] == name


def test_groups_without_a_name_and_hidden_faces_are_not_named(facemill, tmp_path):
    for name in ("a.jpg", "b.jpg"):
        photo(tmp_path / name)
    export(facemill, named("a.jpg", "p0"), named("b.jpg", "Witness") | {"redacted": True})
    for name in ("a.jpg.xmp", "b.jpg.xmp"):
        assert names_in(tmp_path / name) == [None] and "Subject" not in tags_of(tmp_path / name)


@pytest.mark.parametrize(
    "contents",
    [b"<x:xmpmeta><rdf:RDF", b"<notes/>", b"\0\1\2", b"<a>" * 100_000 + b"</a>" * 100_000],
    ids=range(4),
)
def test_a_sidecar_that_cannot_be_read_is_left_alone(facemill, tmp_path, contents):
    for name in ("a.jpg", "b.jpg"):
        photo(tmp_path / name)
    (tmp_path / "a.jpg.xmp").write_bytes(contents)
    assert "a.jpg.xmp" in export(facemill, named("a.jpg", "Ann"), named("b.jpg", "Bo"), status=1).stderr
    assert (tmp_path / "a.jpg.xmp").read_bytes() == contents
    assert codes(facemill("import", "--from", "xmp", ".", status=1)) == ["bad_labels", "ok"]


def test_other_prefixes_and_encodings_are_the_same_xmp(facemill, tmp_path):
    photo(tmp_path / "a.jpg")
    export(facemill, named("a.jpg", "Zoë"))
    text = (tmp_path / "a.jpg.xmp").read_text().replace("mwg-rs", "m").replace("stArea", "ar")
    (tmp_path / "a.jpg.xmp").unlink()
    (tmp_path / "a.XMP").write_text('<?xml version="1.0" encoding="UTF-16"?>' + text, "utf-16")
    assert facemill("import", "--from", "xmp", "a.jpg").record["faces"][0]["person"] == "Zoë"
    export(facemill, named("a.jpg", "Zoë", "Bo"))
    assert names_in(tmp_path / "a.XMP") == ["Zoë", "Bo"]


def test_sidecars_can_lie_in_a_folder_of_their_own(facemill, tmp_path):
    (tmp_path / "in/day").mkdir(parents=True)
    photo(tmp_path / "in/day/a.jpg")
    export(facemill, named("in/day/a.jpg", "Ann") | {"name": "day/a.jpg"}, words=["-o", "out"])
    assert sorted(tree(tmp_path)) == ["in/day/a.jpg", "out/day/a.jpg.xmp"]
    assert codes(facemill("import", "--from", "xmp", "out", status=1)) == ["not_found"]
    record = facemill("import", "--from", "xmp", "out", "--root", "in").record
    assert (record["path"], record["name"], record["faces"][0]["box"]) == ("in/day/a.jpg", "day/a.jpg", BOX)


def test_imported_names_spread_through_cluster_but_do_not_do_for_redact(facemill, models, samples, tmp_path):
    models("face_recognition_sface_2021dec_int8bq.onnx")
    for name in ("hopper.jpg", "astronaut.jpg"):
        shutil.copyfile(samples / name, tmp_path / name)
    ImageOps.mirror(Image.open(samples / "hopper.jpg")).save(tmp_path / "other.jpg")
    export(facemill, {"path": "hopper.jpg", "faces": [{"box": [150, 90, 230, 260], "person": "Grace"}]})
    imported = facemill("import", "--from", "xmp", ".").records
    records = facemill("cluster", stdin=imported).records
    assert [record["faces"][0].get("person") for record in records] == [None, "Grace", "Grace"]
    assert codes(facemill("redact", "-o", "out", stdin=imported, status=1)) == ["ok", "normal_search", "ok"]
