"""What must hold between a GPU and the CPU, and between two runs on a GPU."""

import json
import re

import pytest
from batches import tree
from pictures import Image, np

pytestmark = pytest.mark.usefixtures("gpu")

CUDA = ("--device", "cuda")
CPU = ("--device", "cpu")


@pytest.fixture
def photos(models, samples, tmp_path):
    """Photos of many sizes, orientations and kinds of JPEG."""
    models("face_landmark.tflite")
    models("selfie_segmentation.tflite")
    folder = tmp_path / "photos"
    folder.mkdir()
    sources = [Image.open(samples / name) for name in ("group.jpg", "hopper.jpg", "astronaut.jpg")]
    for i in range(48):
        source = sources[i % 3]
        picture = source.resize((source.width + 13 * i, source.height + 11 * i))
        exif = Image.Exif()
        if i % 5 == 0:
            picture, exif[0x0112] = picture.transpose(Image.Transpose.ROTATE_90), 6
        picture = picture.convert("L" if i % 7 == 0 else "RGB")
        picture.save(
            folder / f"{i:02}.jpg", quality=92, subsampling=i // 3 % 3, progressive=i % 11 == 0, exif=exif
        )
    return folder


def worst_landmark_distance(got, want):
    """Over all points of all faces, as a share of the face's longer side."""
    assert [len(record["faces"]) for record in got] == [len(record["faces"]) for record in want]
    return max(
        min(
            np.linalg.norm(np.subtract(mine["landmarks"], face["landmarks"]), axis=1).max()
            for mine in ours["faces"]
        )
        / max(face["box"][2:])
        for ours, theirs in zip(got, want, strict=True)
        for face in theirs["faces"]
    )


@pytest.mark.parametrize(("precision", "allowed"), [("fp16", 0.005), ("fp32", 0.001)])
def test_landmarks_agree_with_the_cpu(facemill, photos, record_property, precision, allowed):
    want = facemill("landmarks", photos, *CPU).records
    got = facemill("landmarks", photos, *CUDA, "--precision", precision).records
    worst = worst_landmark_distance(got, want)
    record_property("worst", float(worst))
    assert worst <= allowed


def test_fp16_landmarks_agree_with_the_cpu_on_real_photos(facemill, data, record_property):
    def landmarks(device):
        return facemill("landmarks", data / "landmarks/images", "--faces", "largest", *device).records

    worst = worst_landmark_distance(landmarks(CUDA), landmarks(CPU))
    record_property("worst", float(worst))
    assert worst <= 0.005


@pytest.mark.parametrize(
    "chain", ["align --size 128", "segment", "redact --trust-faces", "resize --size 300"]
)
def test_pictures_agree_with_the_cpu(facemill, photos, tmp_path, record_property, chain):
    records = facemill("landmarks", photos, *CPU).stdout
    for name, device in (("cpu", CPU), ("gpu", CUDA)):
        facemill(*chain.split(), "--format", "png", "-o", name, *device, stdin=records)
    assert tree(tmp_path / "gpu").keys() == tree(tmp_path / "cpu").keys()
    worst = max(
        np.abs(
            np.asarray(Image.open(path), float) - np.asarray(Image.open(tmp_path / "gpu" / path.name))
        ).mean()
        for path in (tmp_path / "cpu").iterdir()
    )
    record_property("worst", float(worst))
    assert worst <= 1


@pytest.mark.parametrize(
    "limit", [(), ("--max-gpu-memory", "150M"), ("--max-memory", "16M"), ("--threads", "1")]
)
def test_batching_changes_no_byte(facemill, photos, tmp_path, limit):
    def run(name, *options):
        chain = ("align", photos, "--size", "96", "-o", "out/crops", "+", "segment", "-o", "out/masks")
        records = facemill(*chain, *CUDA, *options).stdout
        folder = (tmp_path / "out").rename(tmp_path / name)
        return records, tree(folder / "crops"), tree(folder / "masks")

    assert run("first") == run("second", *limit)


@pytest.mark.parametrize(
    "chain", ["align --size 512", "resize --size 61", "redact --search normal --trust-faces"]
)
def test_the_cards_jpeg_codec_changes_no_byte(facemill, photos, tmp_path, chain):
    def run(decoder, *options):
        result = facemill(
            *chain.split(), photos, *CUDA, "--decoder", decoder, "-o", "out", "--stats", *options
        )
        assert ("stats: encoders:" in result.stderr) == (decoder != "opencv")
        return result.stdout, tree((tmp_path / "out").rename(tmp_path / decoder))

    assert run("opencv") == run("cuda") == run("auto", "--threads", "1", "--max-gpu-memory", "2G")


@pytest.mark.parametrize("quality", [80, 98])
def test_jpegs_from_the_card_keep_profile_density_and_subsampling(facemill, samples, tmp_path, quality):
    cms = pytest.importorskip("PIL.ImageCms")
    profile = cms.ImageCmsProfile(cms.createProfile("sRGB")).tobytes()
    Image.open(samples / "group.jpg").save(tmp_path / "in.png", icc_profile=profile, dpi=(300, 300))
    for name, device in (("cpu.jpg", CPU), ("gpu.jpg", CUDA)):
        facemill("resize", "in.png", "--size", "700", "--quality", quality, "-o", name, *device)
    ours, host = Image.open(tmp_path / "gpu.jpg"), Image.open(tmp_path / "cpu.jpg")
    assert (ours.info, ours.layer, ours.quantization) == (host.info, host.layer, host.quantization)
    assert ours.info["icc_profile"] == profile
    assert np.abs(np.asarray(ours, float) - np.asarray(host)).mean() < 1


def test_a_manifest_holds_a_network_that_overflows_to_fp32(facemill, samples, tmp_path):
    graph = """<ir_version: 9, opset_import: ["": 20]> graph (float[1, 3, 32, 32] x) => (y) {
        k = Constant<value_float=1e6>() big = Mul(x, k) back = Div(big, k)
        axes = Constant<value_ints=[1]>() y = ReduceMin(back, axes) }"""
    pytest.importorskip("onnx").save(
        pytest.importorskip("onnx.parser").parse_model(graph), tmp_path / "m.onnx"
    )
    output = {"decoder": "probabilities", "classes": ["dark", "light"]}

    def mask(precision, device):
        manifest = {
            "v": 1,
            "precision": precision,
            "weights": {"file": "m.onnx"},
            "input": {"size": [32, 32]},
        }
        (tmp_path / "m.json").write_text(json.dumps(manifest | {"output": output}))
        facemill(
            "segment",
            samples / "hopper.jpg",
            "--segmenter",
            "m.json",
            "-o",
            "m.png",
            "--existing",
            "replace",
            *device,
        )
        return np.asarray(Image.open(tmp_path / "m.png"))

    want = mask("fp16", CPU)
    # Only 4.8% of this mask is light. An overflow that ends in NaN, or is clamped, turns all of it dark, so
    # no more than that share can differ. The bound lies between that and the 1% that rounding is allowed.
    assert (mask("fp16", CUDA) != want).mean() > 0.03
    assert all((mask(precision, CUDA) != want).mean() < 0.01 for precision in ("bf16", "fp32"))


def test_two_gpus_give_what_one_does(facemill, models, samples):
    models("face_landmark.tflite")
    listed = sorted(samples.glob("*.jpg")) * 100
    one = facemill("landmarks", "--device", "cuda:0", stdin=listed)
    assert facemill("landmarks", "--device", "cuda:0,0", stdin=listed).stdout == one.stdout


def decoder_counts(result):
    return tuple(map(int, re.search(r"(\d+) by cuda, (\d+) by opencv", result.stderr).groups()))


def test_files_that_the_card_cannot_take_go_to_the_host(facemill, photos):
    whole = (photos / "01.jpg").read_bytes()
    (photos / "24-cut.jpg").write_bytes(whole[: len(whole) // 2])
    Image.open(photos / "01.jpg").convert("CMYK").save(photos / "24-cmyk.jpg")
    result = facemill("detect", photos, *CUDA, "--decoder", "cuda", "--stats", status=1)
    assert [record["name"] for record in result.records if record["status"] != "ok"] == ["24-cut.jpg"]
    # Five are progressive. The CMYK one goes to libjpeg.
    assert decoder_counts(result) == (43, 5)
    assert "1 by libjpeg" in result.stderr


def test_damaged_photos_get_the_hosts_records(facemill, data, tmp_path, record_property):
    random = np.random.default_rng(0)
    (tmp_path / "in").mkdir()
    for path in sorted((data / "detect/images").iterdir()):
        file = bytearray(path.read_bytes())
        at = random.integers(file.rindex(b"\xff\xda") + 20, len(file) - 520)
        # Without FF bytes there is no false marker, so only decoding can notice.
        file[at : at + 512] = random.integers(0, 255, 512, np.uint8).tobytes()
        (tmp_path / "in" / path.name).write_bytes(file)
    card, host = (facemill("detect", "in", *CUDA, "--decoder", name, status=1) for name in ("cuda", "opencv"))
    assert card.records == host.records
    reported = sum(record["status"] == "error" for record in card.records)
    record_property("reported", reported)
    assert reported > 20


def test_all_decoders_read_every_jpeg_alike(facemill, data, tmp_path):
    files = [
        path
        for path in sorted((data / "formats").rglob("*"))
        if path.is_file() and path.read_bytes()[:2] == b"\xff\xd8"
    ]
    records = [{"path": str(path), "name": f"{i}.jpg"} for i, path in enumerate(files)]
    for decoder in ("cuda", "opencv"):
        facemill(
            "normalize", "--size", "96", "-o", f"{decoder}.npy", "--decoder", decoder, *CUDA, stdin=records
        )
    card, host = (np.load(tmp_path / f"{decoder}.npy") for decoder in ("cuda", "opencv"))
    assert len(card) == len(files)
    assert np.array_equal(card, host)
