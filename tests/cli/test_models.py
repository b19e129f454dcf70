"""The models command: list, fetch and verify."""

import hashlib
import http.server
import json
import threading
import zipfile

import pytest

WEIGHTS = b"weights " * 1000


@pytest.fixture
def server():
    """Serves WEIGHTS, except at /refused, /cut, /huge and /other, and lists the paths asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(403 if self.path == "/refused" else 200)
            self.send_header("Content-Length", str(2**30 + 1 if self.path == "/huge" else len(WEIGHTS)))
            self.end_headers()
            self.wfile.write({"/cut": WEIGHTS[:100], "/other": WEIGHTS.upper()}.get(self.path, WEIGHTS))

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


@pytest.fixture
def models_command(facemill, tmp_path):
    """Sees no weights but those in the test's own cache, and no package index."""
    env = {"FACEMILL_MODELS": "", "XDG_CACHE_HOME": tmp_path / "cache", "no_proxy": "127.0.0.1"}
    env |= {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path}
    return lambda *words, status=0, **more: facemill("models", *words, env=env | more, status=status)


def write_manifest(path, sources, file="mine.onnx"):
    weights = {"file": file, "sha256": hashlib.sha256(WEIGHTS).hexdigest(), "sources": sources}
    manifest = {"v": 1, "licence": "look, do not touch", "opt_in": True, "weights": weights}
    path.write_text(
        json.dumps(manifest | {"input": {"size": 8}, "output": {"decoder": "points", "points": 5}})
    )


def test_list_names_every_manifest(models_command, root):
    rows = [line.split() for line in models_command("list").text.splitlines()[1:]]
    assert {row[0] for row in rows} == {path.stem for path in (root / "models").glob("*.json")}
    assert {row[2] for row in rows} == {"missing", "opt-in", "none"}


def test_fetch_tries_again_where_that_can_help_and_keeps_only_the_right_file(
    models_command, server, tmp_path
):
    url, asked = server
    paths = ["/refused", "/cut", "/other"]
    write_manifest(tmp_path / "mine.json", [{"url": url + path} for path in paths])
    result = models_command("fetch", "mine.json", status=3)
    assert asked == ["/refused", "/cut", "/cut", "/cut", "/other"]
    assert all(
        words in result.stderr
        for words in ["look, do not touch", "403", "cut short", "sha256", f"save {url}/refused"]
    )
    assert list(tmp_path.glob("cache/facemill/*")) == []

    asked.clear()
    write_manifest(tmp_path / "mine.json", [{"url": url + path} for path in ["/other", "/good", "/spare"]])
    models_command("fetch", "mine.json")
    models_command("fetch", "mine.json")
    assert asked == ["/other", "/good"]
    assert (tmp_path / "cache/facemill/mine.onnx").read_bytes() == WEIGHTS


def test_verify_finds_damage_and_fetch_mends_it(models_command, server, tmp_path):
    write_manifest(tmp_path / "mine.json", [{"url": server[0] + "/good"}])
    assert "missing" in models_command("verify", "mine.json", status=1).text
    models_command("fetch", "mine.json")
    (tmp_path / "cache/facemill/mine.onnx").write_bytes(WEIGHTS[1:])
    assert "mine.onnx: damaged" in models_command("verify", "mine.json", status=1).stderr
    models_command("fetch", "mine.json")
    assert " ok " in models_command("verify", "mine.json").text


def test_fetch_from_a_wheel(models_command, tmp_path):
    with zipfile.ZipFile(tmp_path / "mine-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine/w.onnx", WEIGHTS)
        wheel.writestr("mine-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
        wheel.writestr("mine-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    write_manifest(tmp_path / "mine.json", [{"wheel": "mine==1.0", "member": "mine/w.onnx"}])
    result = models_command("fetch", "mine.json", status=None)
    if "No module named pip" in result.stderr:
        pytest.skip("python3 has no pip")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "cache/facemill/mine.onnx").read_bytes() == WEIGHTS


def test_fetch_writes_only_in_the_cache(models_command, server, tmp_path):
    write_manifest(tmp_path / "mine.json", [{"url": server[0] + "/good"}], file="../escaped.onnx")
    models_command("fetch", "mine.json", status=3)
    assert server[1] == []


def test_fetch_obeys_a_mirror_and_a_proxy(models_command, server, tmp_path):
    url, asked = server
    write_manifest(tmp_path / "hub.json", [{"url": "https://huggingface.co/maker/model"}], file="hub.onnx")
    models_command("fetch", "hub.json", HF_ENDPOINT=url + "/mirror")
    write_manifest(tmp_path / "far.json", [{"url": "http://models.invalid/model"}], file="far.onnx")
    models_command("fetch", "far.json", http_proxy=url)
    assert asked == ["/mirror/maker/model", "http://models.invalid/model"]


def test_fetch_refuses_a_file_that_is_announced_as_too_large(models_command, server, tmp_path):
    write_manifest(tmp_path / "mine.json", [{"url": server[0] + "/huge"}])
    assert "too large to be a model" in models_command("fetch", "mine.json", status=3).stderr
    assert server[1] == ["/huge"]


def test_several_failures_end_in_one_summary(models_command, server, tmp_path):
    for name in "abc":
        write_manifest(tmp_path / f"{name}.json", [{"url": server[0] + "/refused"}], file=f"{name}.onnx")
    said = models_command("fetch", "a.json", "b.json", "c.json", status=3).stderr
    summary, advice = [line for line in said.splitlines() if "licence" not in line]
    assert "not fetched: a, b, c (" in summary and summary.count("403") == 1
    assert "by hand" in advice


def test_other_weights_are_fetched_and_used_where_the_first_are_out_of_reach(
    models_command, server, tmp_path
):
    write_manifest(tmp_path / "mine.json", [{"url": server[0] + "/refused"}])
    manifest = json.loads((tmp_path / "mine.json").read_text())
    manifest["other_weights"] = manifest["weights"] | {
        "file": "b.onnx",
        "sources": [{"url": server[0] + "/good"}],
    }
    (tmp_path / "mine.json").write_text(json.dumps(manifest))
    assert "not fetched" not in models_command("fetch", "mine.json").stderr
    assert models_command("verify", "mine.json").text.split()[2:] == [
        "ok",
        str(tmp_path / "cache/facemill/b.onnx"),
    ]


def test_yunet_from_its_makers_wheel_finds_the_same_faces(facemill, models, samples, tmp_path):
    results = []
    for file in ("face_detection_yunet_2023mar.onnx", "yunet_yuface.bin"):
        (tmp_path / file).mkdir()
        (tmp_path / file / file).symlink_to(models(file))
        env = {"FACEMILL_MODELS": tmp_path / file, "XDG_CACHE_HOME": tmp_path}
        record = facemill("detect", samples / "group.jpg", env=env).record
        assert record["detector"] == "yunet"
        results.append([value for face in sorted(f["box"] for f in record["faces"]) for value in face])
    assert results[0] and results[1] == pytest.approx(results[0], abs=1)
