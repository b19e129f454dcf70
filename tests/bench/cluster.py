#!/usr/bin/env python3
"""Times `facemill cluster` on stored vectors of made-up people, and scores its groups.

The vectors are spread about as SFace's are: one person's lie 0.35 apart on average, and two
people's 1 with a deviation of 0.09. Needs numpy and GNU time.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LENGTH = 128
MEAN_GROUP = 20


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    scaled: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled


def make_faces(folder: Path, count: int, strangers: float) -> list[int]:
    """Writes faces.npy and faces.jsonl, and returns who each face is."""
    random = np.random.default_rng(0)
    alone = int(count * strangers)
    known = max(1, (count - alone) // MEAN_GROUP)
    shares = random.exponential(size=known)
    people = np.concatenate(
        [random.choice(known, count - alone, p=shares / shares.sum()), known + np.arange(alone)]
    )
    random.shuffle(people)
    centres = unit(random.standard_normal((known + alone, LENGTH), np.float32))
    noise = unit(random.standard_normal((count, LENGTH), np.float32))
    noise *= random.uniform(0.5, 1, (count, 1)).astype(np.float32)
    np.save(folder / "faces.npy", unit(centres[people] + noise))
    with (folder / "faces.jsonl").open("w") as records:
        for row in range(count):
            face = {"box": [0, 0, 99, 99], "outputs": [{"step": "embed", "path": "faces.npy", "row": row}]}
            print(json.dumps({"path": f"{row}.jpg", "embedder": "sface", "faces": [face]}), file=records)
    return [int(person) for person in people]


def pairs(labels: Iterable[object]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(labels).values())


def measure(program: Path, folder: Path, count: int, strangers: float) -> None:
    truth = make_faces(folder, count, strangers)
    start = time.perf_counter()
    with (folder / "faces.jsonl").open() as records, (folder / "people.jsonl").open("w") as results:
        command = ["time", "-f", "%M", "-o", "peak", str(program), "cluster", "-q"]
        subprocess.run(command, stdin=records, stdout=results, cwd=folder, check=True)
    seconds = time.perf_counter() - start
    with (folder / "people.jsonl").open() as results:
        found = [json.loads(line)["faces"][0].get("person", row) for row, line in enumerate(results)]
    f1 = 2 * pairs(zip(truth, found, strict=True)) / (pairs(truth) + pairs(found))
    peak = int((folder / "peak").read_text()) // 1024
    print(
        f"{count:,} faces, {strangers:.0%} strangers: {seconds:.0f} s, {peak:,} MiB, F1 {f1:.3f}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", metavar="FACES", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--strangers", type=float, default=0.1, help="the share of faces that are seen once")
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).resolve().parents[2] / "build/facemill"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for count in options.counts:
            measure(options.program.resolve(), Path(folder), count, options.strangers)


if __name__ == "__main__":
    main()
