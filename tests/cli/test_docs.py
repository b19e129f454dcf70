"""Runs the manual's `sh` blocks: each page's in order, in a scratch copy of the files that they may use."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands_of(page):
    return "".join(re.findall(r"^ *```sh\n(.*?)^ *```$", page.read_text(), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_commands_work(page, program, tmp_path):
    listing = subprocess.run([program, "models", "list"], capture_output=True, text=True, check=True).stdout
    model = "sface" if page.name == "people.md" else "facemesh"
    if not re.search(rf"^{model} +\S+ +installed", listing, re.MULTILINE):
        pytest.skip(f"{model} is not installed")
    for folder in ("docs", "examples", "models", "samples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    done = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", commands_of(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]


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
