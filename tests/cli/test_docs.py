"""Runs the manual's `sh` blocks: each page's in order, in a scratch copy of the files that they may use."""

import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_of(page):
    return "".join(re.findall(r"^ *```sh\n(.*?)^ *```$", page.read_text(), re.MULTILINE | re.DOTALL))


class Store(http.server.BaseHTTPRequestHandler):
    """Keeps what is uploaded, whole or in chunks, and gives it back."""

    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") == "chunked":
            chunk = self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
            if not chunk:
                break
            body += chunk
        self.server.objects[self.path] = body
        self.answer(b"")

    def do_GET(self):
        self.answer(self.server.objects[self.path])

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def store():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        server.objects = {}
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_commands_work(page, program, store, tmp_path):
    if "duckdb" in commands_of(page):
        pytest.importorskip("duckdb")
    listing = subprocess.run([program, "models", "list"], capture_output=True, text=True, check=True).stdout
    model = "sface" if page.name == "people.md" else "facemesh"
    if not re.search(rf"^{model} +\S+ +installed", listing, re.MULTILINE):
        pytest.skip(f"{model} is not installed")
    for folder in ("docs", "examples", "models", "samples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    done = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", commands_of(page)],
        cwd=tmp_path,
        env=os.environ
        | {
            "PATH": f"{program.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "STORE": f"http://127.0.0.1:{store.server_port}",
            "no_proxy": "127.0.0.1",
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    if store.objects:
        listed = subprocess.check_output(["tar", "t", "--zstd"], input=store.objects["/faces/0001.tar.zst"])
        assert listed.split() == [b"a_0.jpg", b"a_0.txt"]
        assert pytest.importorskip("duckdb").sql(
            f"SELECT member FROM '{tmp_path}/faces.parquet'"
        ).fetchall() == [("a.jpg",)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_schema_is_that_of_the_programs_fields(facemill):
    assert facemill("--generate", "schema").text == (ROOT / "docs/record.schema.json").read_text()


def test_the_manual_has_every_field():
    record = json.loads((ROOT / "docs/record.schema.json").read_text())["properties"]
    page = (ROOT / "docs/records.md").read_text()
    assert [
        name for name in (*record, *record["faces"]["items"]["properties"]) if f"`{name}`" not in page
    ] == []


def test_the_example_record_fits_the_schema(check_record):
    jsonschema = pytest.importorskip("jsonschema")
    record = json.loads(re.search(r"```json\n(.*?)```", (ROOT / "docs/records.md").read_text(), re.DOTALL)[1])
    check_record(record)
    with pytest.raises(jsonschema.ValidationError):
        check_record(record | {"status": "unheard of"})
