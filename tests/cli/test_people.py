"""embed, and the options that go by who a face is. group.jpg has each sample person twice, once mirrored."""

import json
import shutil

import pytest
from batches import tree
from infer_support import onnx_runtime
from pictures import Image, np

SFACE = "face_recognition_sface_2021dec_int8bq.onnx"


@pytest.fixture(autouse=True)
def known(models, samples, tmp_path):
    models(SFACE)
    models("face_landmark.tflite")
    (tmp_path / "known/Eileen").mkdir(parents=True)
    shutil.copy(samples / "hopper.jpg", tmp_path / "known/Grace.JPG")
    shutil.copy(samples / "astronaut.jpg", tmp_path / "known/Eileen/1.jpg")
    return tmp_path / "known"


@pytest.fixture
def wide(tmp_path):
    """The manifest of an embedder of 512 values, on another template."""
    onnx = pytest.importorskip("onnx")
    graph = """<ir_version: 8, opset_import: ["": 17]> graph (float[1, 3, 32, 32] x) => (y) {
        flat = Flatten(x) y = MatMul(flat, w) }"""
    model = pytest.importorskip("onnx.parser").parse_model(graph)
    weights = np.random.default_rng(0).standard_normal((3072, 512), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, tmp_path / "wide.onnx")
    manifest = {
        "v": 1,
        "weights": {"file": "wide.onnx"},
        "input": {"size": [32, 32], "range": [-1, 1], "template": "ffhq"},
        "output": {"decoder": "embedding", "max_distance": 0.2},
    }
    (tmp_path / "wide.json").write_text(json.dumps(manifest))
    return "wide.json"


def embeddings(records):
    return np.array([face["embedding"] for record in records for face in record["faces"]])


def cosines(got, want):
    return (got * want).sum(1) / np.linalg.norm(want, axis=1)


def test_sface_agrees_with_onnx_runtime_on_aligned_crops(facemill, models, samples, tmp_path):
    onnx = pytest.importorskip("onnx")
    model = onnx.load(models(SFACE))
    del model.graph.input[1:]  # Former weights, which no node reads.
    onnx.save(model, tmp_path / "sface.onnx")
    crop = "--template arcface --size 112 --filter bilinear + normalize -o crops.npy"
    facemill("align", samples / "group.jpg", *crop.split())
    want = [
        onnx_runtime(tmp_path / "sface.onnx", 255 * x[None])[0][0] for x in np.load(tmp_path / "crops.npy")
    ]
    record = facemill("embed", samples / "group.jpg").record
    assert record["embedder"] == "sface"
    assert cosines(embeddings([record]), np.array(want)).min() > 0.99


def test_any_embedder_works_by_its_manifest(facemill, samples, tmp_path, wide):
    crop = "--template ffhq --size 32 --filter bilinear + normalize --mean 0.5 --std 0.5 -o crop.npy"
    facemill("align", samples / "hopper.jpg", *crop.split())
    (want,) = onnx_runtime(tmp_path / "wide.onnx", np.load(tmp_path / "crop.npy"))
    got = embeddings(facemill("embed", samples / "hopper.jpg", "--embedder", wide).records)
    assert got.shape == (1, 512)
    assert cosines(got, want).min() > 0.99


def test_an_array_holds_what_records_would(facemill, samples, tmp_path):
    stacked = facemill("embed", samples, "-o", "faces.npy")
    assert "embedding" not in stacked.text
    assert np.allclose(np.load(tmp_path / "faces.npy"), embeddings(facemill("embed", samples).records))
    people = [
        face["person"]
        for record in facemill("cluster", stdin=stacked.stdout).records
        for face in record["faces"]
    ]
    assert sorted(people) == ["p0"] * 4 + ["p1"] * 3


def test_people_are_named_and_kept(facemill, samples, tmp_path):
    faces = facemill("detect", samples / "group.jpg", "--people", "known").record["faces"]
    assert sorted(face["person"] for face in faces) == ["Eileen", "Eileen", "Grace", "Grace"]
    assert not any("embedding" in face for face in faces)
    options = "--people known --person Grace --faces largest -o out/{person}/{stem}.jpg"
    record = facemill("align", samples / "group.jpg", *options.split()).record
    assert sorted(face["reason"] for face in record["dropped"]) == [
        "not_largest",
        "other_person",
        "other_person",
    ]
    assert (tmp_path / "out/Grace/group.jpg").is_file()


def test_a_name_cannot_leave_its_folder(facemill, samples, tmp_path):
    names = ["..", "../../x", "/tmp/y", "a%2Fb", "a/b", "{stem}", None]
    faces = [{"box": [177, 117, 175, 217], "person": name} for name in names]
    record = {"path": str(samples / "hopper.jpg"), "faces": faces}
    facemill("align", "--size", "32", "-o", "out/{person}/a.jpg", stdin=[record])
    assert len(list((tmp_path / "out").glob("*/a.jpg"))) == len(names)
    assert (tmp_path / "out/unknown/a.jpg").is_file()


def test_each_person_gets_sheets(facemill, samples, tmp_path):
    facemill("draw", samples, "--people", "known", "--sheet", "--grid", "3x1", "-o", "out/{person}.jpg")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "Eileen.jpg",
        "Eileen%page2.jpg",
        "Grace.jpg",
    }


def visible(picture, face):
    x, y, width, height = face["box"]
    return (
        np.asarray(
            Image.open(picture).crop((x + width / 4, y + height / 4, x + width * 3 / 4, y + height * 3 / 4))
        ).max()
        > 50
    )


def test_one_face_is_spared_for_a_name(facemill, samples, tmp_path):
    options = "--people known --spare Grace --style solid -o out.png"
    result = facemill("redact", samples / "group.jpg", *options.split())
    faces = result.record["faces"]
    assert sorted(face["spare"] for face in faces if "spare" in face) == ["another_is_nearer", "spared"]
    assert [visible(tmp_path / "out.png", face) for face in faces] == [
        face.get("spare") == "spared" for face in faces
    ]
    assert "embedding" not in result.text
    facemill("redact", "--style", "solid", "-o", "again.png", stdin=result.stdout)
    assert not any(visible(tmp_path / "again.png", face) for face in faces)


def test_a_face_near_two_people_is_hidden(facemill, samples, known, tmp_path):
    Image.open(samples / "hopper.jpg").resize((300, 350)).save(known / "Twin.jpg")
    options = "--people known --spare Grace,Twin --style solid -o out.png"
    face = facemill("redact", samples / "hopper.jpg", *options.split()).record["faces"][0]
    assert face["spare"] == "ambiguous"
    assert not visible(tmp_path / "out.png", face)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--spare Grace", "add --people"),
        ("--people known --spare Grcae", "no photo of 'Grcae'"),
        ("--people known --person Ada", "no photo of 'Ada'"),
        ("--people nowhere", "no such folder"),
        ("--people crowd", "crop it"),
        ("--people blank", "no face"),
        ("--people damaged", "x.jpg"),
        ("--unique", "visible"),
    ],
)
def test_doubts_stop_the_run(facemill, samples, tmp_path, options, message):
    for folder in ("crowd", "blank", "damaged"):
        (tmp_path / folder).mkdir()
    shutil.copy(samples / "group.jpg", tmp_path / "crowd")
    Image.new("RGB", (200, 200)).save(tmp_path / "blank/x.jpg")
    (tmp_path / "damaged/x.jpg").write_text("nothing")
    assert (
        message
        in facemill("redact", samples / "hopper.jpg", "-o", "out.jpg", *options.split(), status=2).stderr
    )
    assert not (tmp_path / "out.jpg").exists()


def test_embedders_are_never_mixed(facemill, samples, wide):
    records = facemill("embed", samples / "hopper.jpg", "--embedder", wide).stdout
    for command in ("align --people known -o out", "cluster"):
        assert facemill(*command.split(), stdin=records, status=1).record["error"]["code"] == "other_embedder"


def test_fields_of_users_pass_through_until_ours_replace_them(facemill, samples):
    face = {"box": [177, 117, 175, 217], "person": 7, "distance": "far", "embedding": [0.123456789012]}
    record = {"path": str(samples / "hopper.jpg"), "faces": [face]}
    assert facemill("landmarks", stdin=[record]).record["faces"][0].items() >= face.items()
    result = facemill("embed", "--people", "known", stdin=[record])
    assert [result.text.count(f'"{key}"') for key in ("person", "distance", "embedding")] == [1, 1, 1]
    assert result.record["faces"][0]["person"] == "Grace"


def test_copies_are_dropped_also_after_a_resume(facemill, samples, tmp_path):
    photo = Image.open(samples / "hopper.jpg")
    photo.resize((256, 300)).save(tmp_path / "small.jpg", quality=40)
    photo.crop((20, 30, 500, 560)).save(tmp_path / "cut.png")
    listed = [samples / "hopper.jpg", "small.jpg", samples / "astronaut.jpg", "cut.png"]
    command = ("align", "--unique", "--size", "64", "-o", "out", "--records", "r.jsonl", "--resume")
    facemill(*command, stdin=listed[:1])
    facemill(*command, stdin=listed)
    records = [json.loads(line) for line in (tmp_path / "r.jsonl").read_text().splitlines()]
    assert [[face["reason"] for face in record["dropped"]] for record in records] == [
        [],
        ["repeat"],
        [],
        ["repeat"],
    ]
    assert len(tree(tmp_path / "out")) == 2


def test_a_repeated_face_takes_no_stranger_with_it(facemill, samples):
    record = facemill("detect", "--unique", stdin=[samples / "hopper.jpg", samples / "group.jpg"]).records[1]
    assert (len(record["faces"]), len(record["dropped"])) == (3, 1)


def people_of(data):
    labels = map(json.loads, (data / "identity/labels.jsonl").read_text().splitlines())
    return {str(data / "identity" / label["file"]): label["person"] for label in labels}


def central(record):
    return min(
        record["faces"],
        key=lambda face: np.hypot(*(np.add(face["box"][:2], np.divide(face["box"][2:], 2)) - 125)),
    )


def test_real_photos_are_grouped(facemill, data, score):
    figures = score("people", data / "identity", stdin=facemill("cluster", data / "identity/images").stdout)
    assert figures["f1"] >= 0.99
    assert figures["tar"] >= 0.995


def test_strangers_in_the_wild_make_no_person(facemill, data, score):
    strangers = facemill("embed", data / "detect/images").records
    known = facemill("embed", data / "identity/images").records
    for others in ([], known):
        records = facemill("cluster", stdin=strangers + others).records
        assert [
            face for record in records[: len(strangers)] for face in record["faces"] if "person" in face
        ] == []
    assert (
        score("people", data / "identity", stdin="\n".join(map(json.dumps, records[len(strangers) :])))["f1"]
        >= 0.99
    )


def test_other_photos_of_a_person_are_no_repeats(facemill, data):
    records = facemill("detect", data / "identity/images", "--unique").records
    assert [record["name"] for record in records if record["dropped"]] == []


def test_one_reference_spares_most_photos_and_no_stranger(facemill, data, tmp_path, record_property):
    truth = people_of(data)
    records = facemill("embed", stdin=list(truth)).records
    (tmp_path / "hosts").mkdir()
    hosts = sorted(set(truth.values()))[::2]
    references = {
        truth[record["path"]]: record["path"] for record in records[::-1] if len(record["faces"]) == 1
    }
    hosts = [host for host in hosts if host in references]
    for host in hosts:
        shutil.copy(references[host], tmp_path / f"hosts/{host}.jpg")
    others = [record for record in records if record["path"] not in {references[host] for host in hosts}]
    done = facemill(
        "redact", "--trust-faces", "--people", "hosts", "--spare", ",".join(hosts), "-o", "out", stdin=others
    ).records
    spared = [(record, face) for record in done for face in record["faces"] if face.get("spare") == "spared"]
    assert [
        record["name"]
        for record, face in spared
        if face["person"] != truth[record["path"]] or face is not central(record)
    ] == []
    share = len(spared) / sum(truth[record["path"]] in hosts for record in done)
    record_property("spared", share)
    assert share >= 0.9
