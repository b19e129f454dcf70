#!/usr/bin/env python3
"""Measures `facemill train`: accuracy and time on held-out pictures, and its step beside PyTorch's.

    tests/bench/train.py DATA/parsing --scorer DATA/../score [--also="--steps 3000"]

Prints a JSON object for each part. A part that fails says why, and the others still run.
Needs numpy and Pillow for the scorer, and torch and onnx for the comparison.
"""

from __future__ import annotations

import argparse
import importlib
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Result = dict[str, Any]

BATCH = 16
WARM_UP_STEPS = 20


def split(data: Path, work: Path, held_out: int) -> None:
    """The last pictures by name go to work/test, and the others to work/train."""
    pictures = sorted((data / "images").iterdir())
    for name, part in (("train", pictures[:-held_out]), ("test", pictures[-held_out:])):
        for folder in ("images", "masks"):
            (work / name / folder).mkdir(parents=True)
        shutil.copy(data / "classes.txt", work / name)
        for picture in part:
            shutil.copy(picture, work / name / "images")
            shutil.copy(data / "masks" / f"{picture.stem}.png", work / name / "masks")


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"status {done.returncode}: {done.stdout[-500:]} {done.stderr[-1500:]}")
    return done


def train(options: argparse.Namespace, work: Path, model: Path, extra: str) -> Result:
    began = time.monotonic()
    done = run(
        options.facemill,
        "train",
        work / "train",
        "-o",
        model,
        "--device",
        options.device,
        *shlex.split(extra),
    )
    seconds = time.monotonic() - began
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    return {
        "seconds": round(seconds, 1),
        "step_ms": statistics.median(report["step_ms"] for report in reports),
        "step_ms_by_report": [report["step_ms"] for report in reports],
        "loss": [report["loss"] for report in reports],
        "validation_f1": [report.get("validation", {}).get("f1") for report in reports],
        "framing": json.loads(model.read_text())["input"].get("framing"),
        "notices": done.stderr.splitlines(),
    }


def score(options: argparse.Namespace, work: Path, model: Path) -> Result:
    masks = model.with_suffix("")
    segment = ("segment", "--what", "parts", "--segmenter", str(model), "--device", options.device)
    run(options.facemill, *segment, work / "test" / "images", "-o", masks)
    return dict(json.loads(run(sys.executable, options.scorer, "masks", work / "test", masks).stdout))


class Twin:
    """The built-in network in PyTorch, built from its ONNX file, with fresh weights."""

    def __init__(self, torch: Any, path: Path) -> None:
        self.torch = torch
        onnx = importlib.import_module("onnx")
        self.graph = onnx.load(path).graph
        self.constants = {
            tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in self.graph.initializer
        }
        self.modules = torch.nn.ModuleList()
        self.layers = [
            (
                self.layer(node),
                [name for name in node.input if name and name not in self.constants],
                node.output[0],
            )
            for node in self.graph.node
        ]

    def layer(self, node: Any) -> Any:
        nn = self.torch.nn
        lists = {attribute.name: list(attribute.ints) for attribute in node.attribute}
        if node.op_type == "Concat":
            return lambda *parts: self.torch.cat(parts, 1)
        if node.op_type == "Conv":
            outputs, inputs, *taps = self.constants[node.input[1]].shape
            module = nn.Conv2d(
                inputs, outputs, taps, lists["strides"], lists["pads"][:2], bias=len(node.input) > 2
            )
        elif node.op_type == "BatchNormalization":
            module = nn.BatchNorm2d(len(self.constants[node.input[1]]))
        elif node.op_type == "Resize":
            module = nn.Upsample(scale_factor=float(self.constants[node.input[2]][2]), mode="bilinear")
        else:
            module = {"Relu": nn.ReLU(inplace=True)}[node.op_type]
        self.modules.append(module)
        return module

    def __call__(self, pictures: Any) -> Any:
        values = {self.graph.input[0].name: pictures}
        for layer, inputs, output in self.layers:
            values[output] = layer(*(values[name] for name in inputs))
        return values[self.graph.output[0].name]

    @staticmethod
    def sides(port: Any) -> list[int]:
        return [side.dim_value for side in port.type.tensor_type.shape.dim[1:]]


def time_pytorch(options: argparse.Namespace, model: Path, *, mixed: bool) -> Result:
    """Forward, loss, backward and AdamW on a fixed batch. Unlike facemill's step, it has no augmentation."""
    torch: Any = importlib.import_module("torch")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = True
    device = torch.device(options.device)
    twin = Twin(torch, model.with_suffix(".onnx"))
    twin.modules.to(device, memory_format=torch.channels_last)
    pictures = torch.randn(BATCH, *twin.sides(twin.graph.input[0]), device=device)
    pictures = pictures.contiguous(memory_format=torch.channels_last)
    classes, *size = twin.sides(twin.graph.output[0])
    labels = torch.randint(classes, (BATCH, *size), device=device)
    optimiser = torch.optim.AdamW(twin.modules.parameters(), fused=True)

    def seconds_for(steps: int) -> float:
        began = time.monotonic()
        for _ in range(steps):
            optimiser.zero_grad()
            with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
                loss = torch.nn.functional.cross_entropy(twin(pictures), labels)
            loss.backward()
            optimiser.step()
        loss.item()
        return time.monotonic() - began

    seconds_for(WARM_UP_STEPS)
    steps = options.pytorch_steps
    return {
        "step_ms": round(1000 * statistics.median(seconds_for(steps) for _ in range(3)) / steps, 2),
        "parameters": sum(parameter.numel() for parameter in twin.modules.parameters()),
        "torch": torch.__version__,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
    }


def attempt(part: str, measure: Callable[[], Result]) -> bool:
    try:
        result = measure()
    except Exception as error:  # Whatever went wrong, the other parts are still wanted.
        result = {"failed": f"{type(error).__name__}: {error}"}
    print(json.dumps({"part": part, **result}), flush=True)
    return "failed" not in result


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="a folder with images/, masks/ and classes.txt")
    parser.add_argument("--scorer", type=Path, required=True, help="a Python script: SCORER masks SET MASKS")
    parser.add_argument("--facemill", default="build/facemill")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--held-out", type=int, default=100)
    parser.add_argument("--options", default="", help="for facemill train")
    parser.add_argument(
        "--also", action="append", default=[], help="train and score once more, with these options"
    )
    parser.add_argument(
        "--pytorch-steps", type=int, default=60, help="in each of three timings; 0 leaves it out"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        split(options.data, work, options.held_out)
        for number, extra in enumerate([options.options, *options.also]):
            model = work / f"model{number}.json"
            passed.append(attempt(f"train {extra}".strip(), partial(train, options, work, model, extra)))
            passed.append(attempt("held-out F1", partial(score, options, work, model)))
        for precision, mixed in (("TF32", False), ("bf16 autocast", True)) if options.pytorch_steps else ():
            timing = partial(time_pytorch, options, work / "model0.json", mixed=mixed)
            passed.append(attempt(f"PyTorch, {precision}", timing))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
