"""Each folder includes only from those that it is allowed, and the lower layers know no flags."""

import re

ENGINE = "engine/graph engine/import engine/runtime"
FACES = "vision/face vision/detect vision/segment vision/people"
VISION = f"vision/picture vision/models {FACES}"
# From the bottom up. Every folder may also use core, and its own subfolders.
ALLOWED = {
    "core": "",
    "ops": "",
    "cuda": "ops",
    "kernels": "ops cuda",
    "engine/graph": "ops",
    "engine/import": "ops engine/graph",
    "engine/runtime": "ops engine/graph",
    "engine/cpu": "ops engine/graph engine/runtime",
    "engine/gpu": "ops cuda kernels engine/graph engine/runtime",
    "engine/tensor": "ops engine/runtime",
    "engine/jpeg": "ops engine/runtime",
    "engine/devices": "cuda engine/runtime engine/cpu engine/gpu",
    "codec/image": "",
    "codec/video": "codec/image",
    "codec/tar": "codec/image codec/video",
    "codec/labels": "codec/image",
    "vision/picture": "ops engine/runtime",
    "vision/models": "engine/graph engine/import",
    "vision/face": "ops engine/graph engine/runtime vision/picture vision/models",
    "vision/detect": "ops engine/runtime vision/picture vision/models vision/face",
    "vision/segment": "ops engine/runtime vision/picture vision/models vision/face",
    "vision/people": "ops engine/runtime vision/picture vision/models vision/face",
    "vision/portrait": "vision/picture vision/models vision/face vision/segment",
    "vision/tracking": "vision/picture vision/face",
    "pipeline/records": "codec/video vision/face",
    "pipeline/step": "engine/runtime codec/image codec/tar codec/video vision/picture vision/tracking "
    "pipeline/records",
    "pipeline/plan": "engine/devices codec/image codec/video codec/tar vision/models vision/face "
    "vision/detect pipeline/step",
    "pipeline/sources": "engine/cpu codec/image codec/tar codec/video vision/picture vision/face "
    "pipeline/records pipeline/step pipeline/plan",
    "pipeline/faces": f"{VISION} vision/tracking pipeline/records pipeline/step pipeline/plan "
    "pipeline/sources",
    "pipeline/resume": "engine/import codec/image codec/tar codec/video pipeline/records pipeline/step "
    "pipeline/plan pipeline/faces",
    "pipeline/sinks": "engine/import codec/image codec/video codec/tar vision/face pipeline/records "
    "pipeline/step pipeline/plan pipeline/resume",
    "pipeline/run": "engine/runtime engine/cpu engine/jpeg engine/devices codec/image codec/video "
    "vision/picture "
    "vision/people pipeline/records pipeline/step pipeline/plan pipeline/sources pipeline/faces "
    "pipeline/resume pipeline/sinks",
    "collection/cluster": "engine/cpu engine/import codec/image vision/face vision/people pipeline/records "
    "pipeline/plan pipeline/sources",
    "collection/exchange": "codec/image codec/video codec/labels vision/models vision/face vision/segment "
    "pipeline/records pipeline/sources",
    "collection/review": "engine/cpu codec/image codec/video vision/picture pipeline/records pipeline/step "
    "pipeline/sources",
    "collection/report": "codec/video vision/models pipeline/records pipeline/step pipeline/sources "
    "collection/review",
    "train": f"ops {ENGINE} engine/cpu engine/tensor codec/image {VISION}",
    "steps": f"ops codec/image {VISION} vision/portrait pipeline/records pipeline/step pipeline/plan "
    "pipeline/sources pipeline/faces",
    "cli": f"{ENGINE} engine/devices codec/video vision/models pipeline/records pipeline/step pipeline/plan "
    "pipeline/run pipeline/sources pipeline/faces pipeline/resume pipeline/sinks "
    "collection/cluster collection/exchange collection/review collection/report train steps",
}


def folder_of(path):
    return next(folder for folder in ALLOWED if path.startswith(folder + "/"))


def sources(root):
    for top in ("src", "kernels", "cli"):
        for path in sorted((root / top).rglob("*")):
            if path.suffix in (".h", ".cpp", ".cu", ".cuh"):
                yield str(path.relative_to(root)).removeprefix("src/"), path.read_text()


def test_the_list_runs_one_way():
    for place, used in enumerate(ALLOWED.values()):
        assert set(used.split()) <= set(list(ALLOWED)[:place])


def test_includes_are_allowed(root):
    assert [
        f"{name} includes {included}"
        for name, text in sources(root)
        for included in re.findall(r'#include "(.*)"', text)
        if folder_of(included) not in ["core", folder_of(name), *ALLOWED[folder_of(name)].split()]
    ] == []


def test_only_steps_and_cli_name_flags(root):
    # Checkpoints store settings under their flags' names, and wheel.cpp has pip's.
    exempt = ("steps/", "cli/", "train/train.cpp", "train/start.cpp", "vision/models/wheel.cpp")
    assert [
        f"{name}: {literal}"
        for name, text in sources(root)
        if not name.startswith(exempt)
        for literal in re.findall(r'"[^"\n]*"', re.sub(r"//.*", "", text))
        if re.search(r'[" ](--[a-z]|-o\b)', literal)
    ] == []


def test_the_manual_lists_the_folders_in_that_order(root):
    page = (root / "docs/architecture.md").read_text()
    assert re.findall(r"^\| `(?:src/)?([a-z/]+)/` \|", page, re.MULTILINE) == list(ALLOWED)
