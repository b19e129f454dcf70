#!/usr/bin/env python3
"""Times large networks: whole processes, files in and results out, beside the network alone in a peer.

On a GPU the peer is PyTorch in fp16, channels-last, with batches of 64. On the CPU it is ONNX Runtime, and
both get one core. Architectures are exported with random weights; the other models must be installed.
Needs torch, torchvision, transformers, onnx and onnxruntime.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
import torchvision
import transformers
from inputs import find_photos, find_weights
from PIL import Image, ImageOps
from timing import run_facemill
from torch import nn
from torch_graph import TorchGraph

BUILD = Path(__file__).resolve().parents[2] / "build"
CLASSES = 19
BATCH = 64


class Head(nn.Module):
    """Turns a backbone's map, or its tokens after the first, into class scores."""

    def __init__(self, backbone: nn.Module, channels: int) -> None:
        super().__init__()
        self.backbone, self.classify = backbone, nn.Conv2d(channels, CLASSES, 1)

    def forward(self, x: torch.Tensor) -> Any:
        features = self.backbone(x)
        if not isinstance(features, torch.Tensor):
            features = features.last_hidden_state[:, 1:].transpose(1, 2).unflatten(2, (14, 14))
        return self.classify(features)


def vit() -> nn.Module:
    return Head(transformers.ViTModel(transformers.ViTConfig(), add_pooling_layer=False), 768)


def resnet() -> nn.Module:
    return Head(nn.Sequential(*list(torchvision.models.resnet18().children())[:-2]), 512)


def segformer(**sizes: Any) -> Any:
    return transformers.SegformerForSemanticSegmentation(
        transformers.SegformerConfig(num_labels=CLASSES, **sizes)
    )


@dataclass(frozen=True)
class Network:
    side: int
    make: Callable[[], Any] | None = None
    file: str = ""  # Of a built-in model, which runs in `words`.
    words: str = "segment --segmenter"  # Empty if no step runs it alone; then its stages are timed.


NETWORKS = {
    "vit-b16": Network(224, vit),
    "segformer-b2": Network(
        512, lambda: segformer(depths=[3, 4, 6, 3], hidden_sizes=[64, 128, 320, 512], decoder_hidden_size=768)
    ),
    "segformer-b0": Network(512, segformer),
    "resnet-18": Network(512, resnet),
    "modnet": Network(512, file="modnet.onnx"),
    "centerface": Network(640, file="centerface.onnx", words="detect --detector"),
    "sface": Network(112, file="face_recognition_sface_2021dec_int8bq.onnx", words=""),
}
USUAL = {
    "cuda": [name for name in NETWORKS if name != "segformer-b0"],
    "cpu": ["segformer-b0", "modnet", "centerface"],
}


def export(name: str, folder: Path) -> None:
    """Writes NAME.onnx for one sample of a fixed size, and a manifest if the model is not built in."""
    network, path = NETWORKS[name], folder / f"{name}.onnx"
    if path.exists():
        return
    shape = (1, 3, network.side, network.side)
    if network.make:
        torch.onnx.export(network.make().eval(), (torch.randn(shape),), path, opset_version=17, dynamo=False)
        output = {"decoder": "logits", "classes": [f"c{i}" for i in range(CLASSES)]}
        manifest = {"v": 1, "weights": {"file": path.name}, "input": {"size": shape[2:]}, "output": output}
        path.with_suffix(".json").write_text(json.dumps(manifest))
        return
    model = onnx.load(find_weights(network.file))
    weights = {tensor.name for tensor in model.graph.initializer}
    port = next(port for port in model.graph.input if port.name not in weights)
    fixed = onnx.helper.make_tensor_value_info(port.name, onnx.TensorProto.FLOAT, shape)
    del model.graph.input[:], model.graph.value_info[:]
    model.graph.input.append(fixed)
    model.ir_version = max(model.ir_version, 4)
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    # This folds batch norms and shape arithmetic away for the peer.
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options)


def rate_of(run: Callable[[], object], samples: int, seconds: float) -> float:
    for _ in range(3):
        run()
    start, runs = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        run()
        runs += 1
    return runs * samples / (time.perf_counter() - start)


def torch_rate(network: Network, path: Path, seconds: float) -> float:
    torch.backends.cudnn.benchmark = True
    last = torch.channels_last
    module = (
        network.make().eval().half().cuda().to(memory_format=last)
        if network.make
        else TorchGraph(onnx.load(path))
    )
    batch = (
        torch.rand(BATCH, 3, network.side, network.side, device="cuda").half().contiguous(memory_format=last)
    )
    with torch.inference_mode():
        rate = rate_of(
            lambda: ([module(batch) for _ in range(4)], torch.cuda.synchronize()), 4 * BATCH, seconds
        )
    torch.cuda.empty_cache()
    return rate


def onnx_runtime_rate(network: Network, path: Path, seconds: float) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feed = {session.get_inputs()[0].name: torch.rand(1, 3, network.side, network.side).numpy()}
    return rate_of(lambda: session.run(None, feed), 1, seconds)


def square_photos(data: str, side: int, folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    for source in find_photos(data, "portrait"):
        ImageOps.fit(Image.open(source).convert("RGB"), (side, side)).save(folder / source.name, quality=90)
    return sorted(folder.iterdir())


def compare(name: str, options: argparse.Namespace) -> None:
    network, path = NETWORKS[name], options.folder / f"{name}.onnx"
    peer = (torch_rate if options.device == "cuda" else onnx_runtime_rate)(network, path, options.seconds / 5)
    if not network.words:
        command = [options.stages, options.device, name, *map(str, (network.side, network.side, 4 * BATCH))]
        rate = 1e6 / float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[0])
        print(f"{name}: the network alone {rate:,.0f} img/s; the peer {peer:,.0f}; {rate / peer:.2f}x")
        return
    photos = square_photos(options.data, network.side, options.folder / str(network.side))
    model = path.with_suffix(".json") if network.make else name
    words = [options.program, *network.words.split(), model, "--device", options.device]
    count = int(peer * options.seconds) + 2
    start_up, whole = (
        run_facemill(words, photos, paths, options.folder, writes="segment" in words) for paths in (1, count)
    )
    rate, running = count / whole.seconds, (count - 1) / (whole.seconds - start_up.seconds)
    print(
        f"{name}: {rate:,.2f} img/s in {whole.seconds:.1f} s, {running:,.2f} without start-up; "
        f"the peer {peer:,.2f}; {rate / peer:.2f}x and {running / peer:.2f}x",
        flush=True,
    )
    if options.stats:
        print(whole.stats)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA", help="has portrait/images/*.jpg")
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="where exports are kept from run to run")
    parser.add_argument("--device", choices=USUAL, default="cuda")
    parser.add_argument("--program", default=BUILD / "facemill")
    parser.add_argument("--stages", default=BUILD / "tests/bench/stages")
    parser.add_argument(
        "--seconds", type=float, default=20, help="of each run at the peer's speed; 0 only exports"
    )
    parser.add_argument("--only", nargs="+", choices=NETWORKS)
    parser.add_argument("--stats", action="store_true", help="also print facemill's own --stats")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    names = options.only or USUAL[options.device]
    for name in names:
        export(name, options.folder)
    if options.device == "cpu":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for name in names if options.seconds > 0 else ():
        compare(name, options)


if __name__ == "__main__":
    main()
