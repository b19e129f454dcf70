"""The GPU peer: YuNet in PyTorch, files to boxes, tuned as far as PyTorch's own tools go.

Batched nvJPEG, batches of one padded size, fp16 and channels-last; files are read
and decoded on a second thread and stream. Start-up and a warm-up pass are left out of its time.

    gpu_torch.py MODEL.onnx COUNT FILE...      prints one JSON object, with and without CUDA graphs
"""

from __future__ import annotations

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import onnx
import torch
import torchvision
from torch_graph import TorchGraph

STRIDES = (8, 16, 32)
MIN_SCORE = 0.7
WINDOW = 960  # Photos sorted into batches at a time.
DECODE_BATCH = 120
BATCH = 32
SIZE_STEP = 256  # Coarser than the network needs, since cuDNN takes seconds to plan for each new shape.

Network = Callable[[Any], list[Any]]


class Graphed:
    """Replays the network as a CUDA graph for each size, which leaves Python out of its layers."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.graphs: dict[tuple[int, ...], tuple[Any, Any, list[Any]]] = {}

    def __call__(self, batch: Any) -> list[Any]:
        if batch.shape not in self.graphs:
            graph, fixed = torch.cuda.CUDAGraph(), batch.clone()
            self.network(fixed)
            # The decoder's thread goes on meanwhile.
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self.graphs[batch.shape] = graph, fixed, self.network(fixed)
        graph, fixed, outputs = self.graphs[batch.shape]
        fixed.copy_(batch)
        graph.replay()
        return outputs


def find_boxes(network: Network, photos: list[Any], height: int, width: int) -> tuple[Any, Any]:
    """Boxes and scores for at most BATCH photos of one padded size."""
    batch = torch.zeros((BATCH, height, width, 3), dtype=torch.half, device="cuda").permute(0, 3, 1, 2)
    for canvas, photo in zip(batch, photos, strict=False):
        canvas[:, : photo.shape[1], : photo.shape[2]] = photo
    outputs = [output[: len(photos)] for output in network(batch)]
    scores = (torch.cat(outputs[0:3], 1) * torch.cat(outputs[3:6], 1))[..., 0].sqrt()
    return torch.cat(outputs[6:9], 1), scores


def suppress(offsets: Any, scores: Any, cells: Any) -> int:
    photo, cell = torch.nonzero(scores > MIN_SCORE, as_tuple=True)
    offset, stride = offsets[photo, cell].float(), cells[cell, 2:]
    centre, size = (cells[cell, :2] + offset[:, :2]) * stride, offset[:, 2:].exp() * stride
    boxes = torch.cat([centre - size / 2, centre + size / 2], 1)
    return len(boxes[torchvision.ops.batched_nms(boxes, scores[photo, cell].float(), photo, 0.3)].cpu())


def cell_table(height: int, width: int) -> Any:
    """Column, row and stride of each output cell."""
    rows = [(x, y, s) for s in STRIDES for y in range(height // s) for x in range(width // s)]
    return torch.tensor(rows, dtype=torch.float, device="cuda")


def padded(side: int) -> int:
    return -(-side // SIZE_STEP) * SIZE_STEP


def decode(paths: list[str], stream: Any) -> dict[tuple[int, int], list[Any]]:
    by_size = defaultdict(list)
    with torch.cuda.stream(stream):
        for first in range(0, len(paths), DECODE_BATCH):
            files = [torchvision.io.read_file(path) for path in paths[first : first + DECODE_BATCH]]
            for photo in torchvision.io.decode_jpeg(files, torchvision.io.ImageReadMode.RGB, device="cuda"):
                by_size[padded(photo.shape[1]), padded(photo.shape[2])].append(photo)
    stream.synchronize()
    return by_size


def detect(network: Network, paths: list[str], cells: dict[tuple[int, int], Any]) -> int:
    windows = [paths[first : first + WINDOW] for first in range(0, len(paths), WINDOW)]
    stream = torch.cuda.Stream()
    faces = 0
    with ThreadPoolExecutor(1) as decoder:
        coming = decoder.submit(decode, windows[0], stream)
        for following in [*windows[1:], []]:
            by_size, coming = coming.result(), decoder.submit(decode, following, stream)
            found = [
                (size, *find_boxes(network, photos[first : first + BATCH], *size))
                for size, photos in by_size.items()
                for first in range(0, len(photos), BATCH)
            ]
            for size, offsets, scores in found:
                if size not in cells:
                    cells[size] = cell_table(*size)
                faces += suppress(offsets, scores, cells[size])
    return faces


def main(model: str, count: str, *files: str) -> None:
    torch.set_grad_enabled(False)
    network = TorchGraph(onnx.load(model))
    stem = network.nodes[0][0].input[1]
    network.constants[stem] = network.constants[stem].flip(1)  # YuNet takes BGR, and nvJPEG gives RGB.
    paths = [files[i % len(files)] for i in range(max(int(count) // WINDOW, 1) * WINDOW)]
    cells: dict[tuple[int, int], Any] = {}
    peers: dict[str, Network] = {"eager": network, "CUDA graphs": Graphed(network)}
    report = {}
    for name, peer in peers.items():
        detect(peer, paths[: 2 * WINDOW], cells)
        start = time.perf_counter()
        faces = detect(peer, paths, cells)
        rate = len(paths) / (time.perf_counter() - start)
        report[name] = {"images_per_second": rate, "faces_per_image": faces / len(paths)}
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
