"""Lists and records as people save them, and seeded properties of names and records."""

import json
import random

import pytest
from batches import SHRINK, codes, names, photos, tree

RECORDS = [{"path": "a.jpg", "note": 'x}]"\\', "tags": [{"k": [1]}]}, {"path": "[b].jpg"}]
FORMS = {
    "pretty": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "unindented": "\n".join(json.dumps(record, indent=0) for record in RECORDS),
    "array": json.dumps(RECORDS),
    "pretty array": "\ufeff" + json.dumps(RECORDS, indent="\t").replace("\n", "\r\n"),
    "array of lines": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]\n[]\n",
    "mixed": json.dumps(RECORDS[0], indent=1) + "\n\n[b].jpg\n",
    "array with a path": json.dumps([RECORDS[0], "[b].jpg"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_json_gives_the_same_records(facemill, tmp_path, form):
    photos(tmp_path, "a.jpg", "[b].jpg")
    chain = (*SHRINK, "-o", "out", "--existing", "replace")
    assert facemill(*chain, stdin=FORMS[form]).records == facemill(*chain, stdin=RECORDS).records


@pytest.mark.parametrize("cut", ['{"path":"a.jpg",', '{"path":"a.jpg","faces":[', '{"path":"a.j'])
def test_a_record_that_was_cut_fails_alone(facemill, tmp_path, cut):
    photos(tmp_path, "a.jpg")
    assert codes(facemill(*SHRINK, "-o", "out", stdin=[cut, RECORDS[0]], status=1)) == ["bad_record", "ok"]


def test_an_array_that_was_cut_says_so(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    assert codes(facemill(*SHRINK, "-o", "out", stdin='[{"path":"a.jpg"},', status=1)) == ["ok", "bad_record"]
    assert (
        facemill(*SHRINK, "-o", "out", stdin="\n[\n", status=1)
        .record["error"]["message"]
        .startswith("line 2")
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('"p/a.jpg"', "quotes"),
        ("p\\a.jpg", "separated by /"),
        ("p/a.jpg\rp/a.jpg", "CR alone"),
        ("  p/a.jpg", "spaces"),
        ("file:///p/a.jpg", "URL"),
        ("p/a.jpg,cat", "table"),
        ("filename", "header"),
        ("// exported", "comments"),
        ('{"path":"p/a.jpg"}\r{"path":"p/a.jpg"}', "CR alone"),
    ],
)
def test_a_path_that_leads_nowhere_names_its_oddity(facemill, tmp_path, line, cause):
    photos(tmp_path, "p/a.jpg")
    assert cause in facemill(*SHRINK, "-o", "out", stdin=[line], status=1).record["error"]["message"]


@pytest.mark.parametrize(
    ("name", "written"),
    [("Dr. G. Hopper", "Dr. G. Hopper.jpg"), ("10.15.30", "10.15.30.jpg"), ("a.b.PNG", "a.b.jpg")],
)
def test_only_an_extension_is_cut_from_a_name(facemill, tmp_path, name, written):
    photos(tmp_path, "a.jpg")
    facemill(*SHRINK, "-o", "out", stdin=[{"path": "a.jpg", "name": name}])
    assert set(tree(tmp_path / "out")) == {written}


def test_a_walk_takes_each_photo_once_whatever_the_links(facemill, tmp_path):
    photos(tmp_path, "store/jan/a.jpg", "store/feb/b.jpg", "store/c.jpg")
    (tmp_path / "set").mkdir()
    links = {
        "best": "../store/jan",
        "gone.jpg": "../x.jpg",
        "up": "..",
        "year": "../store",
        "z": "../store/feb",
    }
    for name, target in links.items():
        (tmp_path / "set" / name).symlink_to(target)
    for name in ("1.PSD", "2.psd"):
        (tmp_path / "set" / name).write_text("layers")
    result = facemill(*SHRINK, "set", "-o", "out", status=1)
    assert names(result) == ["best/a.jpg", "gone.jpg", "year/c.jpg", "year/feb/b.jpg"]
    assert codes(result) == ["ok", "not_found", "ok", "ok"]
    assert "2 .psd passed over" in result.stderr


def test_filtered_faces_are_told_from_none(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    given = [{"path": "a.jpg", "faces": faces} for faces in ([], [{"box": [1, 1, 9, 9]}])]
    result = facemill("align", "--min-size", 20, "-o", "out", stdin=given)
    assert "2 no face (1 with all faces filtered)" in result.stderr


def random_text(rng, pieces):
    return "".join(rng.choices(pieces, k=rng.randint(1, 7)))


def random_json(rng, depth=0):
    kind = rng.randrange(3 if depth > 2 else 5)
    if kind == 3:
        return [random_json(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 4:
        return {random_text(rng, 'a"{é'): random_json(rng, depth + 1) for _ in range(rng.randrange(4))}
    return [rng.randint(-(2**60), 2**60), rng.random(), random_text(rng, '[]{},"\\\n é😀\x7f')][kind]


@pytest.mark.parametrize("seed", range(4))
def test_any_fields_come_through_in_any_layout(facemill, tmp_path, seed):
    rng = random.Random(seed)
    photos(tmp_path, "a.jpg")
    given = [{"path": "a.jpg", "name": str(i), "x": random_json(rng), "frame": i} for i in range(200)]
    text = "\n".join(json.dumps(record, indent=rng.choice([None, 0, 2])) for record in given)
    records = facemill(
        *SHRINK, "-o", "x.tar", stdin=text if seed % 2 else json.dumps(given, indent=1)
    ).records
    assert [{key: record[key] for key in given[0]} for record in records] == given


@pytest.mark.parametrize("seed", range(6))
def test_any_name_stays_in_the_folder_and_has_a_file_or_an_error(facemill, tmp_path, seed):
    rng = random.Random(seed)
    photos(tmp_path, "a.jpg")
    fields = random_text(rng, ["{dir}", "{stem}", "{file}", "{face}", "{frame}", "/", "_", "{{"])
    pieces = ["/", "..", ".", "a", "B", " ", "{stem}", ".jpg", "é", "-"]
    given = [{"path": "a.jpg", "name": random_text(rng, pieces)} for _ in range(200)]
    result = facemill(*SHRINK, "-o", f"deep/out/{fields}{{stem}}.{{ext}}", stdin=given, status=None)
    written = [(tmp_path / r["outputs"][0]["path"]).resolve() for r in result.records if r["status"] == "ok"]
    assert set(codes(result)) <= {"ok", "duplicate", "unwritable"}
    assert len(result.records) == len(given) and len(written) > 20
    assert sorted(written) == sorted(path for path in (tmp_path / "deep").rglob("*") if path.is_file())
    assert all(path.is_relative_to(tmp_path / "deep/out") for path in written)
