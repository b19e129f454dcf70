"""`infer` as a command, and the published networks against the runtimes that they were made for."""

import io

import pytest
from infer_support import assert_close, infer, litert, noise, np, onnx_runtime

MESH = "face_landmark.tflite"


@pytest.fixture
def face(samples):
    """face(height, width) is a 1 x height x width x 3 picture of one, from 0 to 1."""
    photo = pytest.importorskip("PIL.Image").open(samples / "astronaut-lossless.png").convert("RGB")
    crop = photo.crop((130, 20, 322, 212))
    return lambda height, width: np.asarray(crop.resize((width, height)), np.float32)[None] / 255


@pytest.fixture
def model(tmp_path):
    """Takes a and b, both 1 x 3, and gives a - b and, under a name like a path, a * b."""
    parser = pytest.importorskip("onnx.parser")
    model = parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        pair (float[1, 3] a, float[1, 3] b) => (float[1, 3] difference, float[1, 3] product) {
            difference = Sub(a, b)
            product = Mul(a, b)
        }""")
    model.graph.node[1].output[0] = model.graph.output[1].name = "../up/product"
    (tmp_path / "pair.onnx").write_bytes(model.SerializeToString())
    np.save(tmp_path / "a.npy", np.float32([[4, 5, 6]]))
    np.save(tmp_path / "b.npy", np.float32([[1, 1, 2]]))
    return "pair.onnx"


@pytest.mark.parametrize(
    ("file", "height", "width"),
    [
        ("face_detection_short_range.tflite", 128, 128),
        ("face_detection_full_range.tflite", 192, 192),
        ("face_detection_full_range_sparse.tflite", 192, 192),
        (MESH, 192, 192),
        ("selfie_segmentation.tflite", 256, 256),
        ("selfie_segmentation_landscape.tflite", 144, 256),
    ],
)
def test_network_matches_litert(facemill, models, face, file, height, width):
    picture = face(height, width)
    assert_close(infer(facemill, models(file), picture), litert(models(file), picture))


def test_hair_network_matches_litert_away_from_ties(facemill, models, face):
    # Rounding decides near ties in its pools, which moves values by a pixel when they are unpooled.
    # LiteRT's own result changes in the same way when the input changes in its last bit.
    model, picture = models("hair_segmentation.tflite"), np.pad(face(512, 512), [(0, 0)] * 3 + [(0, 1)])
    (got,), (want,) = infer(facemill, model, picture), litert(model, picture)
    assert np.quantile(np.abs(got - want), 0.97) < 1e-4 * np.abs(want).max()


@pytest.mark.parametrize(
    ("file", "height", "width"),
    [
        ("face_detection_yunet_2023mar.onnx", 640, 640),
        ("yunet_n_640_640.onnx", 640, 640),
        ("yunet_n_dynamic.onnx", 160, 224),
    ],
)
def test_network_matches_onnx_runtime(facemill, models, face, file, height, width):
    picture = 255 * face(height, width).transpose(0, 3, 1, 2)
    assert_close(infer(facemill, models(file), picture), onnx_runtime(models(file), picture))


def test_attention_mesh_matches_mediapipe(facemill, models, face):
    # LiteRT lacks its ops. From mediapipe 0.10.21: each output's first, middle and last value, and its mean.
    want = [
        [93.7203, 46.2007, 1.7166, 65.8902],
        [72.1232, 72.6719, 120.9196, 108.9853],
        [64.6372, 88.3221, 80.692, 76.2288],
        [126.34, 91.358, 80.9672, 101.1172],
        [73.2803, 76.8716, 85.0024, 77.0984],
        [116.7777, 80.2367, 87.2462, 100.2646],
        [21.4024, 21.4024, 21.4024, 21.4024],
    ]
    outputs = infer(facemill, models("face_landmark_with_attention.tflite"), face(192, 192))
    got = [[x.flat[0], x.flat[x.size // 2], x.flat[-1], x.mean()] for x in outputs]
    np.testing.assert_allclose(got, want, atol=2e-3)


def test_batch_through_a_model_for_one_gives_each_sample_its_own_result(facemill, models):
    batch = noise(3, 192, 192, 3)
    points, presence = infer(facemill, models(MESH), batch)
    assert (points.shape, presence.shape) == ((3, 1, 1, 1404), (3, 1, 1, 1))
    assert np.array_equal(points[2:], infer(facemill, models(MESH), batch[2:])[0])


def test_a_single_sample_is_shared_by_a_batch(facemill, model):
    a, b = noise(5, 3), noise(1, 3, seed=1)
    assert_close(infer(facemill, model, a, b), [a - b, a * b])


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "u1", ">i2", "<i8", "?"])
def test_reads_any_numeric_array(facemill, model, dtype):
    a = np.asfortranarray(np.array([[0, 1, 2], [30, 0, 100]]).astype(dtype))
    assert np.array_equal(infer(facemill, model, a, np.zeros((1, 3)))[0], a)


def test_lists_inputs_and_outputs(facemill, model):
    words = facemill("infer", model).text.split()
    assert " ".join(words) == "input a 1x3 input b 1x3 output difference output ../up/product"


def test_a_folder_gets_a_file_for_each_output_whatever_its_name(facemill, model, tmp_path):
    facemill("infer", model, "a.npy", "b.npy", "-o", "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "_._up_product.npy",
        "difference.npy",
    ]


def test_inputs_by_name_and_one_output_to_stdout(facemill, model):
    done = facemill("infer", model, "b=a.npy", "b.npy", "--only", "difference", "-o", "-")
    assert np.load(io.BytesIO(done.stdout)).tolist() == [[-3, -4, -4]]


def test_an_existing_file_is_kept_unless_asked(facemill, model, tmp_path):
    (tmp_path / "d.npy").write_text("mine")
    command = ("infer", model, "a.npy", "b.npy", "--only", "difference", "-o", "d.npy")
    assert "--existing" in facemill(*command, status=1).stderr
    facemill(*command, "--existing", "skip")
    assert (tmp_path / "d.npy").read_text() == "mine"
    facemill(*command, "--existing", "replace")
    assert np.load(tmp_path / "d.npy").tolist() == [[3, 4, 4]]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("pair.onnx a.npy b.npy", 2, "-o"),
        ("pair.onnx a.npy -o out", 2, "no tensor for its input 'b'"),
        ("pair.onnx a.npy b.npy b.npy -o out", 2, "takes 2 tensors, not 3"),
        ("pair.onnx a.npy b.npy -o one.npy", 2, "--only"),
        ("pair.onnx a.npy b.npy -o {stem}.npy", 2, "{name} and {index}"),
        ("pair.onnx a.npy b.npy --only sum -o out", 2, "--only"),
        ("pair.onnx a.npy b.npy --only difference --existing replace -o ./a.npy", 2, "is an input"),
        ("pair.onnx a.npy wide.npy -o out", 1, "'b' is 1x3, and 1x4 will not do"),
        ("pair.onnx a.npy text.npy -o out", 1, "text.npy: elements of type '<U1'"),
        ("pair.onnx a.npy pair.onnx -o out", 1, "pair.onnx: not a .npy file"),
        ("pair.onnx a.npy none.npy -o out", 1, "none.npy"),
        ("none.onnx a.npy -o out", 3, "none.onnx"),
        ("a.npy a.npy -o out", 3, "a.npy: not an ONNX or TFLite model"),
        ("huge.onnx a.npy -o out", 3, "over the limit"),
    ],
)
def test_mistakes_are_named_and_write_nothing(facemill, model, tmp_path, words, status, message):
    np.save(tmp_path / "wide.npy", noise(1, 4))
    np.save(tmp_path / "text.npy", np.array(["x"]))
    with (tmp_path / "huge.onnx").open("wb") as sparse:
        sparse.truncate(2**30 + 1)
    before = sorted(tmp_path.iterdir())
    assert message in facemill("infer", *words.split(), status=status).stderr
    assert sorted(tmp_path.iterdir()) == before
