"""cluster, on made-up embeddings. It needs no network for them, and no photo unless it is to copy it."""

import json
import tarfile

import pytest

np = pytest.importorskip("numpy")


def face(degrees, **fields):
    """Two faces are 0.6 apart, which is about the default limit, at 66 degrees."""
    return {
        "box": [0, 0, 99, 99],
        "embedding": [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))],
    } | fields


def photos(*all_faces):
    return [
        {"path": f"{i}.jpg", "embedder": "sface", "faces": faces if isinstance(faces, list) else [faces]}
        for i, faces in enumerate(all_faces)
    ]


def people(facemill, records, *options):
    return [
        face.get("person")
        for record in facemill("cluster", *options, stdin=records).records
        for face in record["faces"]
    ]


def test_groups_are_numbered_from_the_largest(facemill):
    records = photos(*map(face, (0, 120, 5, 125, 130, 240)))
    assert people(facemill, records) == ["p1", "p0", "p1", "p0", "p0", None]
    assert people(facemill, records, "--min-group", "1")[-1] == "p2"
    assert people(facemill, records, "--max-distance", "0.001") == [None] * 6


def test_a_face_between_two_people_does_not_chain_them(facemill):
    found = people(facemill, photos(*map(face, (0, 1, 2, 50, 100, 101, 102))))
    assert found[0] != found[-1]


@pytest.mark.parametrize("doubt", [{"box": [0, 0, 20, 20]}, {"sharpness": 0.02}, {"presence": 0.01}])
def test_doubtful_faces_join_but_never_bridge(facemill, doubt):
    def run(**fields):
        return people(facemill, photos(face(0), face(1), face(80), face(81), *[face(30, **fields)] * 9))

    assert len(set(run())) == 1
    found = run(**doubt)
    assert found[0] == found[-1] != found[2]


def test_one_photo_shows_two_people_unless_they_are_nearly_the_same(facemill):
    assert len(set(people(facemill, photos([face(0), face(55)]), "--min-group", "1"))) == 2
    assert people(facemill, photos([face(0), face(10)], face(5))) == ["p0"] * 3
    assert people(facemill, photos([face(0), face(55)], *[face(20)] * 8)) == ["p0", None, *["p0"] * 8]


def test_a_person_needs_several_shots(facemill):
    assert people(facemill, photos([face(0), face(5), face(10)])) == [None] * 3
    twins = [
        record | {"path": path}
        for record, path in zip(photos(face(0), face(1)), ["a.jpg", "a.nef"], strict=True)
    ]
    assert people(facemill, twins) == [None] * 2


def test_one_collage_does_not_split_a_person(facemill):
    found = people(facemill, photos([face(0), face(48)], face(2), face(4), face(46)))
    assert found[2:] == ["p0"] * 3


@pytest.mark.parametrize(
    "flaw", [{"box": [0, 0, 28, 28]}, {"pose": {"yaw": 66, "pitch": 0, "roll": 0}}, {"sharpness": 0.2}]
)
def test_two_poor_faces_must_be_nearer_than_two_good_ones(facemill, flaw):
    assert people(facemill, photos(face(0), face(57))) == ["p0"] * 2
    assert people(facemill, photos(face(0), face(57, **flaw))) == ["p0"] * 2
    assert people(facemill, photos(face(0, **flaw), face(57, **flaw))) == [None] * 2
    assert people(facemill, photos(face(0, **flaw), face(40, **flaw))) == ["p0"] * 2


def test_best_takes_each_persons_best_shots_and_counts_the_rest(facemill, tmp_path):
    records = photos(
        *(face(i, quality=quality) for i, quality in enumerate([0.2, 0.9, 0.1, 0.5])), face(180, quality=1)
    )
    records[2]["faces"].append(face(90, person="Ann", quality=0.3))
    for record in records:
        (tmp_path / record["path"]).write_text(record["path"])
    result = facemill("cluster", "--best", "2", "-o", "best/{person}/{file}", stdin=records)
    assert sorted(map(str, (path.relative_to(tmp_path) for path in tmp_path.glob("best/*/*")))) == [
        "best/Ann/2.jpg",
        "best/p0/1.jpg",
        "best/p0/3.jpg",
    ]
    assert "photos in no folder: 2" in result.stderr


def test_names_spread_stay_apart_and_survive_more_photos(facemill):
    first = facemill(
        "cluster", stdin=photos(face(0, person="Ann"), face(5), face(40, person="Bo"), face(180), face(181))
    ).records
    later = [
        record | {"path": "new/" + record["path"]} for record in photos(face(2), face(41), *[face(270)] * 3)
    ]
    assert people(facemill, first + later) == ["Ann", "Ann", "Bo", "p1", "p1", "Ann", "Bo", "p0", "p0", "p0"]


def test_a_large_collection_is_grouped_alike_in_any_order(facemill):
    """It is large enough for the approximate search, and its groups outnumber a face's neighbours."""
    random = np.random.default_rng(0)
    truth = np.concatenate([np.arange(4000) % 100, np.arange(100, 1100)])
    vectors = random.standard_normal((1100, 128))[truth] + 0.6 * random.standard_normal((len(truth), 128))
    records = photos(*(face(0, embedding=vector.round(3).tolist()) for vector in vectors))
    found = people(facemill, records)
    assert people(facemill, records[::-1], "--threads", "1") == found[::-1]
    assert len(set(found[:4000])) == len(set(zip(found[:4000], truth, strict=False))) == 100
    assert set(found[4000:]) == {None}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"embedding": [0, 0]}, "bad_record"),
        ({"embedding": [1, 0, 0]}, "other_embedder"),
        ({"embedding": None, "outputs": [{"step": "embed", "path": "gone.npy", "row": 0}]}, "not_found"),
        ({"embedding": None, "outputs": [{"step": "embed", "path": "f4.npy", "row": 1}]}, "bad_record"),
        ({"embedding": None, "outputs": [{"step": "embed", "path": "f8.npy", "row": 0}]}, "unsupported"),
    ],
)
def test_a_bad_embedding_fails_its_record_alone(facemill, tmp_path, fields, code):
    for kind in ("f4", "f8"):
        np.save(tmp_path / f"{kind}.npy", np.ones((1, 2), kind))
    first, bad, last = facemill(
        "cluster", stdin=photos(face(0), face(0, **fields), face(1)), status=1
    ).records
    assert bad["error"]["code"] == code
    assert first["faces"][0]["person"] == last["faces"][0]["person"] == "p0"


@pytest.mark.parametrize("link", [(), ("--link",)])
def test_photos_go_to_everyone_in_them(facemill, tmp_path, link):
    records = photos([face(0, person="../Ann"), face(120)], face(121), face(240))
    for record in records:
        (tmp_path / record["path"]).write_text(record["path"])
    for _ in range(2):
        facemill("cluster", "-o", "out", *link, stdin=records)
    files = {str(path.relative_to(tmp_path)): path for path in (tmp_path / "out").glob("*/*")}
    assert files.keys() == {"out/%2E.%2FAnn/0.jpg", "out/p0/0.jpg", "out/p0/1.jpg"}
    assert all(path.read_text() == path.name and path.is_symlink() == bool(link) for path in files.values())


def test_no_file_is_lost_to_an_album(facemill, tmp_path):
    records = [record | {"name": "x.jpg"} for record in photos(face(0), face(1))]
    for record in records:
        (tmp_path / record["path"]).write_text(record["path"])

    def codes(*options):
        done = facemill("cluster", "-o", "out", *options, stdin=records, status=1)
        return [record.get("error", {}).get("code") for record in done.records]

    assert codes() == [None, "duplicate"]
    (tmp_path / "out/p0/x.jpg").write_text("mine")
    assert codes() == ["exists", "exists"]
    assert (tmp_path / "out/p0/x.jpg").read_text() == "mine"
    assert codes("--existing", "replace") == [None, "duplicate"]


def test_a_member_of_a_tar_is_copied_out(facemill, samples, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(samples / "hopper.jpg", "x.jpg")
    record = photos(face(0, person="Ann"))[0] | {"path": "a.tar", "member": "x.jpg", "name": "x.jpg"}
    facemill("cluster", "-o", "out", "--records", "r.jsonl", stdin=[record])
    (output,) = json.loads((tmp_path / "r.jsonl").read_text())["outputs"]
    assert (tmp_path / output["path"]).read_bytes() == (samples / "hopper.jpg").read_bytes()


def albums(facemill, records, *options):
    """Sorts photos that hold their own names. Returns the names in each album, and the records."""
    for record in records:
        (facemill.folder / record["path"]).write_text(record["path"])
    done = facemill("cluster", "-o", "out", *options, stdin=records)
    folders = (facemill.folder / "out").iterdir()
    return {
        folder.name: "".join(sorted(path.stem for path in folder.iterdir())) for folder in folders
    }, done.records


@pytest.mark.parametrize("link", [(), ("--link",)])
def test_sorting_again_leaves_one_person_in_each_album(facemill, link):
    records = photos(*map(face, (0, 1, 2, 120, 121, 122, 123)))
    assert albums(facemill, records[:5], "--max-distance", 1.9, *link)[0] == {"p0": "01234"}
    assert albums(facemill, records[:5], *link)[0] == {"p0": "012", "p1": "34"}
    assert albums(facemill, records, *link)[0] == {"p0": "3456", "p1": "012"}
    assert albums(facemill, records, "--person", "p1", *link)[0] == {"p0": "3456", "p1": "012"}


def test_an_album_with_other_files_keeps_its_number(facemill):
    records = photos(*map(face, (0, 1, 120, 121)))
    albums(facemill, records[:2])
    assert albums(facemill, records[2:])[0] == {"p0": "01", "p1": "23"}


@pytest.mark.parametrize("name", [{}, {"person": "Ann"}])
def test_a_face_that_was_taken_out_of_a_group_stays_out(facemill, name):
    _, records = albums(facemill, photos(face(0, **name), face(1), face(2)))
    taken = records[2]["faces"][0]
    taken["not_person"] = [taken.pop("person")]
    del taken["distance"]
    # A larger group takes the number p0 over, so the exclusion has to follow its group.
    records += [record | {"path": f"{7 + i}.jpg"} for i, record in enumerate(photos(*[face(180)] * 3))]
    for _ in range(2):
        found, records = albums(facemill, records)
        assert found == {"p0": "789", name.get("person", "p1"): "01"}
        assert records[2]["faces"][0]["not_person"] == [name.get("person", "p1")]


def test_faces_that_were_taken_out_may_form_a_group(facemill):
    records = photos(face(0, person="Ann"), face(1), *[face(20, not_person=["Ann"])] * 2)
    assert people(facemill, records) == ["Ann", "Ann", "p0", "p0"]
