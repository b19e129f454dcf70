"""The laws of docs/architecture.md, over the steps, inputs and sinks of laws.py."""

import json
import random
import shutil
import subprocess
import time

import numpy as np
import pytest
from batches import tree
from clips import frames_of, times_of
from laws import INPUTS, SEED, SINKS, STEPS, combinations, png, scene
from PIL import Image, ImageSequence
from test_report import pictures_in as pictures_of_page


@pytest.fixture(scope="module")
def inputs(samples, models, tmp_path_factory):
    """Files a and b of each kind. Each has three pictures if it can, of which the last repeats the first."""
    models("yunet")
    folder = tmp_path_factory.mktemp("inputs")
    for write, extension, _ in INPUTS.values():
        for name, shift in (("a", 0), ("b", 4)):
            write(folder / f"{name}.{extension}", [scene(samples, shift + more) for more in (0, 1, 0)])
    return folder


def write_mean_network(folder):
    onnx = pytest.importorskip("onnx")
    value = lambda name, shape: onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)  # noqa: E731
    pool = onnx.helper.make_node("GlobalAveragePool", ["x"], ["mean"])
    graph = onnx.helper.make_graph([pool], "mean", [value("x", [1, 3, 8, 8])], [value("mean", [1, 3, 1, 1])])
    onnx.save(onnx.helper.make_model(graph), folder / "mean.onnx")
    framed = {"size": [8, 8], "range": [0, 1], "framing": {"around": "face", "scale": 1}}
    manifest = {
        "v": 1,
        "role": "values",
        "weights": {"file": "mean.onnx"},
        "input": framed,
        "output": {"values": []},
    }
    (folder / "mean.json").write_text(json.dumps(manifest))


@pytest.fixture
def run(facemill, inputs, models, step, tmp_path):
    """run(folder, words...) runs in a folder of that name. Strings are split at spaces."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    if "mean.json" in step.words:
        write_mean_network(tmp_path)
    if "embed" in step.words:
        models("face_recognition_sface_2021dec_int8bq.onnx")

    def run(folder, *words, **options):
        (tmp_path / folder / "out").mkdir(parents=True, exist_ok=True)
        return facemill(*" ".join(words).split(), cwd=tmp_path / folder, **options)

    return run


def named(kind, names="ab"):
    _, extension, options = INPUTS[kind]
    return " ".join([*(f"../{name}.{extension}" for name in names), options])


def chain(step):
    """A step that needs another's files has that one before it."""
    return f"{step.after.split(' -o')[0]} + {step.words}" if " -o" in step.after else step.words


@pytest.mark.parametrize(("step", "kind", "sink"), combinations(1))
def test_1_a_pipe_writes_what_a_chain_writes(run, tmp_path, step, kind, sink):
    # The files that a pipe passes on have to be lossless.
    first = step.after.replace("crops/", "crops/ --format png")
    # This --faces is the step's own, and holds for a whole chain.
    found = run("piped", first, named(kind, "a"), "--faces all" * ("--faces" in step.words)).stdout
    piped = run("piped", step.words, sink.words, stdin=found)
    chained = run("chained", first, named(kind, "a"), "--existing replace +", step.words, sink.words)
    assert piped.records == chained.records
    assert tree(tmp_path / "piped") == tree(tmp_path / "chained")


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_2_a_picture_gives_the_same_result_however_it_comes(run, samples, tmp_path, step):
    tensor = step.makes.endswith("tensor")
    output = "" if step.makes == "records" else "-o out/" if tensor else "-o out/ --format png"

    def result(kind, *words, **options):
        record = run(kind, chain(step), output, *words, **options).record
        files = sorted((tmp_path / kind / "out").iterdir())
        pictures = [np.load(file) if tensor else np.asarray(Image.open(file)) / 255 for file in files]
        # The captions of a sheet's cells are the inputs' names.
        pictures = [picture[:64] if step.makes == "cells" else picture for picture in pictures]
        return np.array([face["box"] for face in record.get("faces", [])]), np.array(pictures)

    boxes, pictures = result("stdin", "-", stdin=png(scene(samples)))
    assert len(boxes) + len(pictures) > 0
    for kind, (write, extension, options) in INPUTS.items():
        write(tmp_path / f"c.{extension}", [scene(samples)])
        own_boxes, own_pictures = result(kind, named(kind, "c"))
        piped = result(f"piped-{kind}", "-", options, stdin=(tmp_path / f"c.{extension}").read_bytes())
        assert np.array_equal(piped[0], own_boxes) and np.array_equal(piped[1], own_pictures)
        assert (own_boxes.shape, own_pictures.shape) == (boxes.shape, pictures.shape)
        # A clip's colours have been to YUV and back.
        assert own_boxes == pytest.approx(boxes, abs=1 if kind == "clip" else 0)
        assert np.abs(own_pictures - pictures).sum() <= (0.02 if kind == "clip" else 0) * pictures.size


def pictures_in(path):
    """How many pictures, frames or rows a file holds; for a tar, the names of its members."""
    if ".tar" in path.suffixes:
        return subprocess.check_output(["tar", "tf", path], text=True).splitlines()
    if path.suffix == ".mkv":
        return len(times_of(path))
    if path.suffix == ".npy":
        return len(np.load(path)) if path.name == "all.npy" else 1
    return len(list(ImageSequence.Iterator(Image.open(path))))


@pytest.mark.parametrize(("step", "kind", "sink"), combinations(3, lambda step, sink: sink.words))
def test_3_records_and_files_agree(run, models, tmp_path, step, kind, sink):
    filters = ["", "--min-size 36", "--best 1", "--unique"]
    if not step.finds_faces or "redact" in step.words or "--focus" in step.words:
        filters = [""]
    dice = random.Random(f"{step} {kind} {sink} {SEED}")
    for number, words in enumerate(filters if SEED == "all" else dice.sample(filters, 1)):
        if words == "--unique":
            models("face_recognition_sface_2021dec_int8bq.onnx")
        folder = tmp_path / str(number)
        records = run(folder.name, chain(step), sink.words, named(kind), words).records
        faces = [face for record in records for face in record.get("faces", [])]
        outputs = [output for owner in (*records, *faces) for output in owner["outputs"]]
        held = {name: pictures_in(folder / name) for name in tree(folder)}
        assert {output["path"] for output in outputs} == set(held) != set()
        members = [(name, member) for name, own in held.items() if isinstance(own, list) for member in own]
        listed = {(output["path"], output["member"]) for output in outputs if "member" in output}
        assert sorted(listed) == sorted(members)
        if step.makes in ("crop", "face_tensor"):
            assert sum(len(own) if isinstance(own, list) else own for own in held.values()) == len(faces)
        if sink is SINKS["video"]:
            assert sum(held.values()) == len(records)


# Each of these would change the result of a step that obeys it, on a photo or on a clip.
FILTERS = [
    "--min-size 36",
    "--faces largest",
    "--max-yaw 0.1",
    "--min-sharpness 1",
    "--person Nobody",
    "--max-upscale 0.1",
]
OTHERS = ["--min-score 0.999", "--detector blazeface", "--every 2", "--best 1", "--crf 40", "--quality 10"]


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_4_no_option_is_ignored_in_silence(run, models, tmp_path, step):
    models("face_detection_full_range_sparse.tflite")
    dice = random.Random(f"{step} {SEED}")
    for kind in ("file", "clip") if SEED == "all" else [dice.choice(["file", "clip"])]:
        words = f"{chain(step)} {named(kind, 'a')} {'-o out/' * (step.makes != 'records')}"
        plain = run(kind, words).stdout, tree(tmp_path / kind)
        for number, option in enumerate(
            FILTERS + OTHERS if SEED == "all" else dice.sample(FILTERS, 2) + dice.sample(OTHERS, 3)
        ):
            done = run(f"{kind}{number}", words, option, status=None)
            is_named = option.split()[0] in done.stderr
            assert done.returncode in (0, 1, 2)
            if done.returncode == 2:
                assert is_named, option
            elif (done.stdout, tree(tmp_path / f"{kind}{number}")) == plain:
                assert is_named, option
                assert option not in FILTERS


@pytest.mark.parametrize(("step", "kind", "sink"), combinations(5, lambda step, sink: sink.resumes))
def test_5_a_run_that_is_killed_and_resumed_ends_with_the_same_files(
    facemill, run, tmp_path, step, kind, sink
):
    # The bytes of a video depend on the threads.
    words = f"{chain(step)} {sink.words} {named(kind)} --records records --resume --threads 1"
    run("whole", words)
    lines = (tmp_path / "whole/records").read_bytes()
    dice = random.Random(f"{step} {kind} {sink} {SEED}")
    job = tmp_path / "killed"
    job.mkdir()
    # The kill comes soon after the first record, and the records then lose an end that the seed chooses.
    with subprocess.Popen(facemill.command(*words.split()), cwd=job, stderr=subprocess.DEVNULL) as killed:
        while killed.poll() is None and not ((job / "records").exists() and (job / "records").stat().st_size):
            time.sleep(0.001)
        time.sleep(dice.random() / 100)
        killed.kill()
    (job / "records").write_bytes((job / "records").read_bytes()[: dice.randrange(len(lines))])
    run("killed", words)
    results = [
        {name: data for name, data in tree(tmp_path / folder).items() if name != "records.resume"}
        for folder in ("killed", "whole")
    ]
    assert results[0] == results[1]


def shows_the_mark(path):
    """Whether a file has a pixel of pure green, which no sample has."""
    if path.suffix == ".npy":
        tensor = np.load(path)
        pictures = [np.moveaxis(tensor, -3, -1) * 255] if tensor.ndim >= 3 else []
    elif path.suffix == ".html":
        pictures = pictures_of_page(path.read_text())
    elif path.suffix == ".mkv":
        pictures = frames_of(path)
    elif path.suffix in (".png", ".jpg", ".tif"):
        pictures = [np.asarray(Image.open(path).convert("RGB"))]
    else:
        pictures = []
    return any((np.abs(picture - np.array([0, 255, 0])).max(-1) < 40).any() for picture in pictures)


@pytest.mark.parametrize(
    ("step", "kind", "sink"), combinations(6, lambda step, sink: sink.words == "-o out/")
)
def test_6_nothing_written_from_redacted_records_shows_or_names_a_hidden_face(
    run, tmp_path, step, kind, sink
):
    write, extension, _ = INPUTS[kind]
    picture = Image.open(tmp_path / "a.png")
    picture.paste("lime", (14, 20, 54, 64))
    write(tmp_path / f"c.{extension}", [picture])
    face = {"box": [14, 20, 40, 44], "track": 0, "person": "Witness"}
    found = run("plain", "detect", named(kind, "c"), "+ resize --size 128 -o out/").record
    assert shows_the_mark(tmp_path / "plain" / found["outputs"][0]["path"])
    given = [found | {"faces": [face], "search": "thorough", "outputs": []}]

    redact = "redact --style solid -o out/public/"
    then = f"{chain(step)} -o out/then/" + " --sidecar" * (step.makes in ("photo", "crop") and kind != "clip")
    for way in ("chained", "piped"):
        if way == "chained":
            done = run(way, redact, "+", then, stdin=given, status=None)
        else:
            done = run(way, then, stdin=run(way, redact, stdin=given).stdout, status=None)
        assert done.returncode == 0 or "--originals" in done.stderr, done.stderr
        run(way, "report -o out/report", stdin=done.stdout)
        run(way, "export --to coco -o out/labels.json", stdin=done.stdout, status=None)
        run(way, "export --to yolo -o out/set", stdin=done.stdout, status=None)
        for name, data in tree(tmp_path / way).items():
            assert b"Witness" not in data and not shows_the_mark(tmp_path / way / name), (way, name)
