#!/usr/bin/env python3
"""Times whole facemill processes on a GPU, beside nvJPEG alone and a tuned PyTorch pipeline.

DATA has the folders detect, landmarks and portrait, each with images/*.jpg. Every listed path is
read and decoded anew. Needs numpy and Pillow; the peer needs torch, torchvision and onnx.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from chart import bar_chart
from inputs import find_photos, find_yunet
from PIL import Image, ImageOps

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
PARTS = ("detect", "landmarks", "align", "masks", "phone", "torch", "kernels", "memory")
PHONE_SIZE = (4032, 3024)
PHONE_SHARE = 10  # Lists of phone photos are this many times shorter.
CHARTED = {
    "nvJPEG alone for detect": "nvJPEG alone",
    "detect": "facemill detect",
    "landmarks": "facemill landmarks",
    "PyTorch detect": "PyTorch detect",
}


@dataclass(frozen=True)
class Job:
    folder: str
    words: tuple[str, ...]
    writes: bool = False


JOBS = {
    "detect": Job("detect", ("detect",)),
    "landmarks": Job("detect", ("landmarks",)),
    "align": Job("landmarks", ("align", "--size", "512"), writes=True),
    "masks": Job("portrait", ("segment",), writes=True),
}


@dataclass(frozen=True)
class Result:
    seconds: float
    faces: int
    stats: str


def report_of(*command: object) -> Any:
    return json.loads(
        subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout
    )


def make_phone_photos(sources: list[Path], folder: Path) -> list[Path]:
    """Enlarges photos to 12 MP, with the sensor noise that makes a phone's files about 3 MB."""
    folder.mkdir()
    noise = np.random.default_rng(0).integers(-5, 6, (*PHONE_SIZE[::-1], 1), np.int16)
    for source in sources:
        large = np.asarray(
            ImageOps.fit(Image.open(source).convert("RGB"), PHONE_SIZE, Image.Resampling.BILINEAR)
        )
        Image.fromarray((large + noise).clip(0, 255).astype(np.uint8)).save(folder / source.name, quality=92)
    return sorted(folder.iterdir())


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.ceilings: dict[Path, float] = {}
        self.rates: dict[str, float] = {}

    def photos(self, folder: str) -> list[Path]:
        return find_photos(self.options.data, folder)

    def ceiling(self, photos: list[Path]) -> float:
        if photos[0] not in self.ceilings:
            self.ceilings[photos[0]] = report_of(self.options.ceilings, "decode", *photos)[
                "images_per_second"
            ]
        return self.ceilings[photos[0]]

    def run(self, job: Job, photos: list[Path], count: int) -> Result:
        """Jobs that write get records with names of their own, so that no two share an output."""
        listing, records, out = (self.scratch / name for name in ("list", "records.jsonl", "out"))
        with listing.open("w") as lines:
            for i in range(count):
                path = str(photos[i % len(photos)])
                print(
                    json.dumps({"path": path, "name": f"{i // 1000}/{i}.jpg"}) if job.writes else path,
                    file=lines,
                )
        command = [
            self.options.program,
            *job.words,
            "--device",
            "cuda",
            "--stats",
            *(["-o", out] * job.writes),
        ]
        with listing.open() as stdin, records.open("w") as stdout:
            start = time.perf_counter()
            done = subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, check=False)
            seconds = time.perf_counter() - start
        text, stats = records.read_bytes(), done.stderr.decode()
        if done.returncode != 0 or text.count(b"\n") != count:
            sys.exit(f"facemill {job.words[0]} failed:\n{stats}")
        shutil.rmtree(out, ignore_errors=True)
        return Result(seconds, text.count(b'"box"'), stats)

    def time_job(self, name: str, job: Job, photos: list[Path], count: int) -> None:
        ceiling, result = self.ceiling(photos), self.run(job, photos, count)
        rate = self.rates[name] = count / result.seconds
        self.rates[f"nvJPEG alone for {name}"] = ceiling
        print(
            f"{name}: {rate:,.0f} img/s, {result.faces / result.seconds:,.0f} faces/s over {count:,} paths; "
            f"{rate / ceiling:.0%} of nvJPEG's {ceiling:,.0f} img/s"
        )
        if self.options.stats:
            print(result.stats)

    def phone(self) -> None:
        photos = make_phone_photos(self.photos("landmarks")[:7], self.scratch / "phone")
        print(f"12 MP files: {sum(photo.stat().st_size for photo in photos) / len(photos) / 1e6:.1f} MB each")
        for name, job in JOBS.items():
            self.time_job(f"12 MP {name}", job, photos, self.options.paths // PHONE_SHARE)

    def torch(self) -> None:
        count = self.options.paths // 5
        peer = report_of(sys.executable, HERE / "gpu_torch.py", find_yunet(), count, *self.photos("detect"))
        rate = peer["images_per_second"]
        print(f"PyTorch detect: {rate:,.0f} img/s, {rate * peer['faces_per_image']:,.0f} faces/s")
        self.rates["PyTorch detect"] = rate
        if "detect" in self.rates:
            print(f"facemill detect is {self.rates['detect'] / rate:.1f} times as fast")

    def kernels(self) -> None:
        rates = report_of(self.options.ceilings, "kernels")
        for name, rate in rates.items():
            print(f"{name}: {rate:,} GB/s, {rate / rates['copy']:.0%} of a copy")

    def memory(self) -> None:
        query = [
            "nvidia-smi",
            "--id=0",
            "--query-gpu=memory.used",
            "--format=csv,noheader,nounits",
            "--loop-ms=250",
        ]
        for count in (self.options.paths * 3 // 10, self.options.paths * 3):
            with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
                try:
                    result = self.run(JOBS["detect"], self.photos("detect"), count)
                finally:
                    watcher.terminate()
                card = max(int(line) for line in watcher.communicate()[0].split())
            # The kernel's own figure for a child would include this script's peak.
            (host,) = re.findall(r"(\d+) MiB host", result.stats)
            print(
                f"detect over {count:,} paths: {count / result.seconds:,.0f} img/s; "
                f"peak {host} MiB on the host, {card:,} MiB on the card"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--program", default=BUILD / "facemill")
    parser.add_argument("--ceilings", default=BUILD / "tests/bench/gpu_ceilings")
    parser.add_argument("--paths", type=int, default=100_000, help="length of each list (%(default)s)")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scratch", help="where lists and outputs go; needs 15 GB")
    parser.add_argument("--stats", action="store_true", help="also print facemill's own --stats")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the main rates in")
    options = parser.parse_args()
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    print(f"{os.cpu_count()} host cores")
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        bench = Bench(options, Path(scratch))
        for part in options.only:
            if part in JOBS:
                bench.time_job(part, JOBS[part], bench.photos(JOBS[part].folder), options.paths)
            else:
                getattr(bench, part)()
            sys.stdout.flush()
    if options.chart:
        bars = {label: bench.rates[name] for name, label in CHARTED.items() if name in bench.rates}
        options.chart.write_text(bar_chart("Photos a second, 1 MP JPEGs of 7 faces", bars))


if __name__ == "__main__":
    main()
