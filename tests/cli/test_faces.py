"""detect and landmarks: finding every face, fitting it, and filtering."""

import json

import pytest
from batches import tree
from pictures import BOX, FIVE_POINTS, Image, given, np

ImageFilter = pytest.importorskip("PIL.ImageFilter")

WEIGHTS = {
    "yunet": "face_detection_yunet_2023mar.onnx",
    "yunet-n": "yunet_n_640_640.onnx",
    "blazeface": "face_detection_full_range_sparse.tflite",
}


@pytest.fixture(autouse=True)
def _needs_mesh(models):
    models("face_landmark.tflite")


@pytest.fixture(params=["yunet", "blazeface"])
def detector(request, models):
    models(WEIGHTS[request.param])
    return ["--detector", request.param]


@pytest.fixture
def astronaut(samples):
    return Image.open(samples / "astronaut.jpg")


def overlap(a, b):
    a, b = np.array(a, float), np.array(b, float)
    common = (np.minimum(a[:2] + a[2:], b[:2] + b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return common / (a[2:].prod() + b[2:].prod() - common)


def distance(a, b):
    return np.linalg.norm(np.array(a)[:, :2] - np.array(b)[:, :2], axis=1).mean()


def reasons(record):
    return {dropped["id"]: dropped["reason"] for dropped in record["dropped"]}


@pytest.mark.parametrize(("name", "least"), [("yunet", 0.87), ("blazeface", 0.60)])
def test_average_precision(facemill, models, data, score, name, least):
    models(WEIGHTS[name])
    found = facemill("detect", data / "detect/images", "--detector", name, "--min-score", 0.3)
    assert score("detect", data / "detect", stdin=found.stdout)["ap"] >= least


def test_landmark_error(facemill, data, score):
    found = facemill("landmarks", data / "landmarks/images")
    assert score("landmarks", data / "landmarks", stdin=found.stdout)["nme"] <= 5.0


@pytest.mark.parametrize("name", WEIGHTS)
def test_a_group_comes_largest_first(facemill, models, samples, name):
    models(WEIGHTS[name])
    record = facemill("detect", samples / "group.jpg", "--detector", name).record
    assert (record["detector"], record["search"]) == (name, "normal")
    assert [face["id"] for face in record["faces"]] == [0, 1, 2, 3]
    areas = [face["box"][2] * face["box"][3] for face in record["faces"]]
    assert areas == sorted(areas, reverse=True)
    face = max(record["faces"], key=lambda face: overlap(face["box"], BOX))
    assert overlap(face["box"], BOX) > 0.65
    assert distance(face["keypoints"], FIVE_POINTS) < 6


def test_blazeface_stands_in_with_a_notice(facemill, models, samples, tmp_path):
    (tmp_path / WEIGHTS["blazeface"]).symlink_to(models(WEIGHTS["blazeface"]))
    env = {"FACEMILL_MODELS": tmp_path, "XDG_CACHE_HOME": tmp_path}
    result = facemill("detect", samples / "hopper.jpg", env=env)
    assert result.record["detector"] == "blazeface"
    assert "models fetch yunet" in result.stderr
    named = facemill("detect", samples / "hopper.jpg", "--detector", "yunet", env=env, status=3)
    assert "`facemill models fetch`" in named.stderr
    assert f"is not in {tmp_path}" in named.stderr


@pytest.mark.parametrize("size", [(28, 35), (1300, 1660)])
def test_a_face_that_fills_the_frame(facemill, astronaut, detector, tmp_path, size):
    x, y, width, height = BOX
    astronaut.crop((x, y, x + width, y + height)).resize(size).save(tmp_path / "close.jpg")
    (face,) = facemill("detect", "close.jpg", *detector).record["faces"]
    assert overlap(face["box"], [0, 0, *size]) > 0.6


def test_small_faces_in_24_megapixels_wherever_the_seams_fall(facemill, models, astronaut, tmp_path):
    models(WEIGHTS["yunet"])
    head = astronaut.crop((120, 10, 334, 224)).resize((29, 29), Image.LANCZOS)
    photo = Image.new("RGB", (6000, 4000), (170, 165, 155))
    photo.paste(astronaut.resize((2400, 2400)).crop((500, 0, 1600, 1100)), (4800, 100))
    # Steps smaller than a face put one on every line across the picture.
    places = [(15 * i, 60 * (i % 40) + 1500) for i in range(398)]
    places += [(60 * (i % 40) + 10, 15 * i) for i in range(96)]
    for place in places:
        photo.paste(head, place)
    photo.save(tmp_path / "large.jpg", quality=95)
    large, *small = facemill("detect", "large.jpg", "--min-face", 16).record["faces"]
    assert large["box"][3] > 450
    assert len(small) == len(places)
    for x, y in places:
        assert max(overlap(face["box"], [x + 7.4, y + 6.5, 12.5, 16]) for face in small) > 0.5


def test_turned_faces_get_landmarks_the_right_way_up(facemill, astronaut, detector, tmp_path):
    square = astronaut.crop((96, 0, 352, 256))
    angles = [0, 35, 90, 180, 225, 270]
    for angle in angles:
        square.rotate(-angle, Image.BICUBIC).save(tmp_path / f"{angle:03}.png")
    records = facemill("landmarks", ".", "--rotations", "--faces", "largest", *detector).records
    upright = records[0]["faces"][0]
    for angle, record in zip(angles, records, strict=True):
        (face,) = record["faces"]
        turn = np.exp(1j * np.radians(angle))
        expected = (np.array(upright["landmarks"]) - 127.5) @ [1, 1j] * turn
        assert np.abs((np.array(face["landmarks"]) - 127.5) @ [1, 1j] - expected).mean() < 2
        assert abs((face["pose"]["roll"] - upright["pose"]["roll"] - angle + 180) % 360 - 180) < 3


def test_no_face_is_lost_when_candidates_outgrow_their_list(facemill, models, astronaut, tmp_path):
    models(WEIGHTS["yunet"])
    head = np.asarray(astronaut.crop((140, 20, 310, 190)).resize((48, 48), Image.LANCZOS))
    Image.fromarray(np.tile(head, (20, 20, 1))).save(tmp_path / "crowd.jpg", quality=95)
    assert len(facemill("detect", "crowd.jpg").record["faces"]) == 400


def test_a_photo_gives_the_same_record_alone_and_in_a_batch(facemill, samples):
    together = facemill("landmarks", samples).records
    assert together == [facemill("landmarks", record["path"]).record for record in together]


def test_chains_and_pipes_give_the_same_files(facemill, samples, tmp_path):
    photo = samples / "group.jpg"
    align = ["align", "--size", 96, "--format", "png", "-o"]
    facemill(*align, "alone", photo)
    expected = tree(tmp_path / "alone")
    assert len(expected) == 4
    for first in ("detect", "landmarks"):
        facemill(first, photo, "+", *align, f"{first}-chain")
        facemill(*align, f"{first}-pipe", stdin=facemill(first, photo).stdout)
        for folder in (f"{first}-chain", f"{first}-pipe"):
            assert tree(tmp_path / folder) == expected


def test_coordinates_are_the_sources_after_a_resize(facemill, samples):
    (face,) = facemill("resize", samples / "astronaut.jpg", "--size", 300, "+", "detect").record["faces"]
    assert overlap(face["box"], BOX) > 0.65


def test_the_schemes_agree(facemill, samples):
    def fit(points):
        (face,) = facemill("landmarks", samples / "astronaut.jpg", "--points", points).record["faces"]
        return np.array(face["landmarks"])

    five, ibug, mesh = fit(5), fit(68), fit(468)
    assert (five.shape, ibug.shape, mesh.shape) == ((5, 2), (68, 2), (468, 3))
    assert distance(five, FIVE_POINTS) < 2
    assert distance(five[2:], ibug[[30, 48, 54]]) == distance(five[2:], mesh[[4, 61, 291]]) == 0
    assert mesh[4, 2] < mesh[234, 2] - 30


def test_478_points_match_mediapipe(facemill, models, root, samples):
    models("face_landmark_with_attention.tflite")
    theirs = np.array(json.loads((root / "tests/fixtures/hopper-mediapipe.json").read_text())["landmarks"])
    # The points depend on the framing, so the face is given as yunet finds it, installed or not.
    face = {
        "box": [177.03, 117, 175.6, 217.72],
        "keypoints": [
            [224.41, 195.33],
            [307.28, 194.98],
            [267.36, 239.11],
            [231.15, 270.45],
            [302.26, 272.64],
        ],
    }
    given_face = {"path": str(samples / "hopper.jpg"), "faces": [face]}
    record = facemill(
        "landmarks", "--points", 478, "--landmarker", "facemesh-iris", stdin=[given_face]
    ).record
    ours = np.array(record["faces"][0]["landmarks"])
    size = np.ptp(theirs[:, 1])
    assert distance(ours, theirs) < 0.01 * size
    assert distance(ours[468:], theirs[468:]) < 0.005 * size
    assert np.abs(ours - theirs)[:, 2].mean() < 0.01 * size


@pytest.mark.parametrize("face", [BOX, [170, 55, 130, 130], FIVE_POINTS], ids=["box", "loose", "points"])
def test_given_faces_are_fitted_without_detection(facemill, samples, face):
    record = facemill("landmarks", "--points", 5, stdin=[given(samples / "astronaut.jpg", face)]).record
    assert "detector" not in record
    assert distance(record["faces"][0]["landmarks"], FIVE_POINTS) < 2


def test_a_mirror_reverses_yaw_and_roll(facemill, samples, tmp_path):
    Image.open(samples / "hopper.jpg").rotate(-10).save(tmp_path / "a.png")
    Image.open(tmp_path / "a.png").transpose(Image.FLIP_LEFT_RIGHT).save(tmp_path / "b.png")
    a, b = (record["faces"][0]["pose"] for record in facemill("landmarks", "a.png", "b.png").records)
    assert 4 < a["roll"] < 10
    assert [a["yaw"], a["pitch"], a["roll"]] == pytest.approx([-b["yaw"], b["pitch"], -b["roll"]], abs=3)


def test_sharpness_falls_with_blur_but_not_with_contrast(facemill, astronaut, tmp_path):
    for radius in (0, 1, 2, 4):
        astronaut.filter(ImageFilter.GaussianBlur(radius)).save(tmp_path / f"{radius}.png")
    astronaut.point(lambda value: value // 3).save(tmp_path / "dark.png")
    *blurred, dark = (record["faces"][0]["sharpness"] for record in facemill("landmarks", ".").records)
    assert blurred == sorted(blurred, reverse=True)
    assert blurred[0] > 0.5 > 0.3 > blurred[2]
    assert dark == pytest.approx(blurred[0], abs=0.06)


def test_filters_say_why_and_keep_ids(facemill, samples):
    def faces(yaw, pitch, sharpness, box=BOX):
        return {"box": box, "pose": {"yaw": yaw, "pitch": pitch, "roll": 0}, "sharpness": sharpness}

    listed = [
        faces(-40, 0, 1),
        faces(0, 30, 1),
        faces(0, 0, 0.1),
        faces(5, 5, 1),
        faces(0, 0, 1, [0, 0, 9, 9]),
    ]
    limits = ["--max-yaw", 30, "--max-pitch", 20, "--min-sharpness", 0.3, "--min-size", 10]
    stdin = [{"path": str(samples / "astronaut.jpg"), "faces": listed}]
    record = facemill("draw", *limits, "-o", "x.jpg", stdin=stdin).record
    assert reasons(record) == {0: "max_yaw", 1: "max_pitch", 2: "min_sharpness", 4: "min_size"}
    assert [face["id"] for face in record["faces"]] == [3]


def test_filters_measure_what_they_need(facemill, samples):
    record = facemill("detect", samples / "hopper.jpg", "--min-sharpness", 0.99).record
    assert (record["status"], reasons(record)) == ("no_face", {0: "min_sharpness"})
    (face,) = facemill("detect", samples / "hopper.jpg", "--max-yaw", 15).record["faces"]
    assert abs(face["pose"]["yaw"]) < 5


def test_largest_and_one(facemill, samples):
    record = facemill("detect", samples / "group.jpg", "--faces", "largest").record
    assert reasons(record) == dict.fromkeys([1, 2, 3], "not_largest")
    record = facemill("detect", samples / "group.jpg", "--faces", "one", status=1).record
    assert (record["status"], record["error"]["code"]) == ("rejected", "several_faces")
    assert (
        len(facemill("detect", samples / "group.jpg", "--faces", "one", "--min-size", 165).record["faces"])
        == 1
    )


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (5, 700)])
def test_pictures_of_any_shape_have_no_face(facemill, detector, tmp_path, size):
    Image.new("L", size, 90).save(tmp_path / "blank.png")
    assert facemill("landmarks", "blank.png", *detector).record["status"] == "no_face"


def test_one_counts_the_faces_that_look_away(facemill, samples):
    ahead = {"box": [100, 100, 200, 200], "pose": {"yaw": 0, "pitch": 0, "roll": 0}}
    away = {"box": [300, 100, 150, 150], "pose": {"yaw": 60, "pitch": 0, "roll": 0}}
    records = [{"path": str(samples / "hopper.jpg"), "faces": faces} for faces in ([ahead, away], [away])]
    result = facemill("draw", "--faces", "one", "--max-yaw", 15, "-o", "out", stdin=records, status=1)
    pair, alone = (record["error"] for record in result.records)
    assert (pair["code"], alone["code"]) == ("several_faces", "max_yaw")
    assert alone["message"].endswith("60, where the limit is 15; raise --max-yaw")


def test_fused_detectors(facemill, models, data, score):
    models("yunet_n_640_640.onnx")
    models("centerface.onnx")
    found = facemill(
        "detect", data / "detect/images", "--detector", "yunet-n,centerface", "--min-score", "0.05"
    )
    assert found.records[0]["detector"] == "yunet-n,centerface"
    assert score("detect", data / "detect", stdin=found.text)["ap"] >= 0.945


@pytest.mark.parametrize(
    ("name", "file"), [("facemesh", "face_landmark.tflite"), ("facemesh-v2", "face_landmarker_v2.task")]
)
def test_a_box_alone_gets_its_true_roll_at_any_turn(facemill, models, astronaut, tmp_path, name, file):
    models(file)
    records = []
    for angle in range(0, 360, 45):
        astronaut.crop((114, 10, 334, 230)).rotate(-angle, Image.BICUBIC).save(tmp_path / f"{angle}.png")
        records.append({"path": f"{angle}.png", "faces": [{"box": [55, 55, 110, 110]}]})
    for record in facemill("landmarks", "--landmarker", name, stdin=records).records:
        (face,) = record["faces"]
        assert abs((face["pose"]["roll"] - int(record["path"][:-4]) + 180) % 360 - 180) < 10
        assert face["presence"] > 0.99


def test_presence_tells_a_box_without_a_face(facemill, samples):
    record = {"path": str(samples / "astronaut.jpg"), "faces": [{"box": [60, 330, 100, 100]}]}
    (dropped,) = facemill("landmarks", "--min-presence", "0.5", stdin=[record]).record["dropped"]
    assert (dropped["reason"], dropped["box"]) == ("min_presence", [60, 330, 100, 100])
    assert dropped["value"] < 0.5


def test_profiles_and_frontal_faces_read_as_such(facemill, models, data):
    models("yunet")
    driver = data / "detect/images/59_peopledrivingcar_peopledrivingcar_59_117.jpg"
    assert abs(facemill("landmarks", driver).record["faces"][0]["pose"]["yaw"]) > 45
    records = facemill("landmarks", data / "landmarks/images", "--faces", "largest").records
    pitches = sorted(record["faces"][0]["pose"]["pitch"] for record in records)
    assert abs(pitches[len(pitches) // 2]) < 2.5


def test_sharpness_is_the_sources(facemill, samples):
    (face,) = facemill("detect", samples / "hopper.jpg").record["faces"]
    record = {"path": str(samples / "hopper.jpg"), "faces": [face]}
    direct = facemill("landmarks", stdin=[record]).record
    shrunk = facemill("resize", "--size", "100", "+", "landmarks", stdin=[record]).record
    assert shrunk["faces"][0]["sharpness"] == direct["faces"][0]["sharpness"]


def test_a_photo_too_large_to_search_whole_is_mentioned_once(facemill, tmp_path):
    Image.new("RGB", (3000, 2000)).save(tmp_path / "large.jpg")
    assert facemill("detect", "large.jpg", "large.jpg").stderr.count("--min-face") == 1
    assert "--min-face" not in facemill("detect", "large.jpg", "--min-face", "200").stderr


def test_a_resumed_run_keeps_the_models_that_it_began_with(facemill, models, samples, tmp_path):
    models("face_landmarker_v2.task")
    (tmp_path / "few").mkdir()
    for file in ("face_detection_yunet_2023mar.onnx", "face_landmark.tflite"):
        (tmp_path / "few" / file).symlink_to(models(file))
    words = ("landmarks", "late.jpg", "--records", "r.jsonl", "--resume")
    facemill(*words, env={"FACEMILL_MODELS": "few", "XDG_CACHE_HOME": tmp_path}, status=1)
    (tmp_path / "late.jpg").symlink_to(samples / "hopper.jpg")
    facemill(*words)
    assert json.loads((tmp_path / "r.jsonl").read_text())["landmarker"] == "facemesh"
    assert facemill("landmarks", "late.jpg").record["landmarker"] == "facemesh-v2"


def test_a_face_found_upside_down_gets_its_true_roll(facemill, data, tmp_path):
    """The detector's box of such a face is often off."""
    labels = sorted(
        map(json.loads, (data / "landmarks/labels.jsonl").open()), key=lambda label: label["file"]
    )
    for i, label in enumerate(labels[:32]):
        x, y, width, height = label["faces"][0]["box"]
        reach = 1.25 * max(width, height)
        square = np.round(np.tile([x + width / 2, y + height / 2], 2) + np.multiply([-1, -1, 1, 1], reach))
        photo = Image.open(data / "landmarks" / label["file"]).convert("RGB")
        photo.crop(tuple(square)).resize((256, 256)).rotate(180).save(tmp_path / f"{i}.jpg", quality=92)
    rolls = [
        face["pose"]["roll"]
        for record in facemill("landmarks", ".", "--faces", "largest").records
        for face in record["faces"]
    ]
    assert len(rolls) > 15
    assert min(map(abs, rolls)) > 120


def covers(faces, x, y):
    return any(
        0 <= x - face["box"][0] <= face["box"][2] and 0 <= y - face["box"][1] <= face["box"][3]
        for face in faces
    )


def head_of_hopper(samples, side):
    """The face takes a little over half of each side."""
    photo = Image.open(samples / "hopper.jpg").convert("RGB")
    middle, half = (photo.width // 2, photo.height * 35 // 100), photo.width // 3
    return photo.crop((middle[0] - half, middle[1] - half, middle[0] + half, middle[1] + half)).resize(
        (side, side), Image.LANCZOS
    )


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_thorough_search_finds_a_small_sideways_face_among_upright_ones(
    facemill, samples, models, tmp_path, turn
):
    models("yunet")
    photo = Image.new("RGB", (900, 600), "grey")
    photo.paste(head_of_hopper(samples, 300), (20, 100))
    photo.paste(head_of_hopper(samples, 44).rotate(turn), (700, 400))
    photo.save(tmp_path / "a.png")
    faces = facemill("detect", "--search", "thorough", "a.png").record["faces"]
    assert covers(faces, 170, 250)
    assert covers(faces, 722, 422)


@pytest.fixture
def large_crowd(samples, models, tmp_path):
    """9 MP, stored turned. The second face is too small for a search at 2 MP, and the first nearly so."""
    models("yunet")
    photo = Image.new("RGB", (3601, 2503), "grey")
    photo.paste(head_of_hopper(samples, 90), (2000, 1000))
    photo.paste(head_of_hopper(samples, 42), (2200, 1100))
    exif = Image.Exif()
    exif[0x0112] = 8
    photo.rotate(-90, expand=True).save(tmp_path / "large.jpg", quality=95, exif=exif)
    return "large.jpg"


def test_a_normal_search_of_a_large_photo_looks_closer_round_small_faces(facemill, large_crowd):
    faces = facemill("detect", large_crowd).record["faces"]
    assert len(faces) == 2
    assert covers(faces, 2045, 1045)
    assert covers(faces, 2221, 1121)


def test_what_is_found_in_a_reduced_jpeg_does_not_depend_on_later_steps(facemill, large_crowd):
    found = facemill("detect", large_crowd)
    chained = facemill("detect", large_crowd, "+", "landmarks")
    assert facemill("landmarks", stdin=found.stdout).stdout == chained.stdout
    whole = facemill("detect", "--min-face", 40, large_crowd).record["faces"][0]["box"]
    # At a quarter of the size, a box is good to a tenth of this face.
    assert found.record["faces"][0]["box"] == pytest.approx(whole, abs=whole[3] / 10)


def test_auto_weighs_the_work_and_not_the_number_of_inputs(facemill, samples, large_crowd):
    def has_looked(*words):
        result = facemill(*words, "--device", "auto", "--threads", 1, env={"CUDA_VISIBLE_DEVICES": ""})
        return "no GPU" in result.stderr

    assert not has_looked("detect", *[samples / "hopper.jpg"] * 3)
    assert not has_looked("detect", large_crowd)
    assert has_looked("detect", "--search", "thorough", large_crowd, large_crowd)
