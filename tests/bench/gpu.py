#!/usr/bin/env python3
"""Times whole facemill processes on a GPU, beside nvJPEG alone and a tuned PyTorch pipeline.

DATA has the folders detect, identity, landmarks and portrait, each with images/*.jpg. Every listed path is
read and decoded anew. Needs numpy and Pillow; the peer needs torch, torchvision and onnx.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chart import bar_chart
from inputs import find_photos, find_yunet, make_phone_photos
from timing import Result, run_facemill

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
CHARTED = {
    "PyTorch, eager": "PyTorch",
    "PyTorch, CUDA graphs": "PyTorch, CUDA graphs",
    "nvJPEG alone for detect": "nvJPEG alone",
    "detect": "facemill detect",
    "detect-4-cores": "facemill detect, 4 cores",
}


@dataclass(frozen=True)
class Job:
    folder: str
    words: str
    paths: int  # About what an H200 gets through in a second.
    writes: bool = False
    cores: int | None = None  # All of them, if it is None.


JOBS = {
    "detect": Job("detect", "detect", 20_000),
    "landmarks": Job("detect", "landmarks --landmarker facemesh", 8_500),
    "landmarks-v2": Job("detect", "landmarks --landmarker facemesh-v2", 6_600),
    "align": Job("landmarks", "align --size 512", 10_000, writes=True),
    "embed": Job("identity", "embed", 12_000),
    "embed-crowds": Job("detect", "embed", 2_000),
    "masks": Job("portrait", "segment", 12_000, writes=True),
    "cutout-selfie": Job("portrait", "segment --cutout --segmenter selfie", 2_600, writes=True),
    "cutout-modnet": Job("portrait", "segment --cutout --segmenter modnet", 1_200, writes=True),
    "redact": Job("detect", "redact", 2_300, writes=True),
    "detect-2g": Job("detect", "detect --max-gpu-memory 2G", 16_000),
    "redact-2g": Job("detect", "redact --max-gpu-memory 2G", 2_000, writes=True),
    "resize": Job("detect", "resize --size 512", 30_000, writes=True),
    "detect-4-cores": Job("detect", "detect", 18_000, cores=4),
    "host": Job("detect", "detect --decoder opencv", 2_500),
    "phone-detect": Job("phone", "detect", 2_800),
    "phone-align": Job("phone", "align --size 512", 1_600, writes=True),
    "phone-redact": Job("phone", "redact", 270, writes=True),
    "phone-redact-4-cores": Job("phone", "redact", 220, writes=True, cores=4),
    "phone-host": Job("phone", "detect --decoder opencv", 160),
}
PARTS = (*JOBS, "decoding", "encoding", "torch", "kernels", "memory", "start")


def report_of(*command: object) -> Any:
    return json.loads(
        subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout
    )


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.peer_rates: dict[str, float] = {}
        self.rates: dict[str, float] = {}

    def photos(self, folder: str) -> list[Path]:
        if folder != "phone":
            return find_photos(self.options.data, folder)
        if not (self.scratch / folder).exists():
            make_phone_photos(self.photos("landmarks")[:16], self.scratch / folder)
        return sorted((self.scratch / folder).iterdir())

    def jpeg_rate(self, mode: str, folder: str, seconds: float) -> float:
        report = report_of(self.options.helpers / "jpeg_rates", mode, seconds, *self.photos(folder))
        return float(report["images_per_second"])

    def peer_rate(self, folder: str) -> float:
        """nvJPEG's rate is steady, so a few seconds show it."""
        if folder not in self.peer_rates:
            self.peer_rates[folder] = self.jpeg_rate("nvjpeg", folder, self.options.seconds / 5)
        return self.peer_rates[folder]

    def run(self, job: Job, count: int) -> Result:
        words = [self.options.program, *job.words.split(), "--device", "cuda"]
        if job.cores is not None:
            cores = sorted(os.sched_getaffinity(0))[: job.cores]
            words = ["taskset", "--cpu-list", ",".join(map(str, cores)), *words]
        return run_facemill(words, self.photos(job.folder), count, self.scratch, writes=job.writes)

    def time_job(self, name: str) -> None:
        job = JOBS[name]
        count = int(job.paths * self.options.seconds)
        peer, result = self.peer_rate(job.folder), self.run(job, count)
        rate = self.rates[name] = count / result.seconds
        self.rates[f"nvJPEG alone for {name}"] = peer
        print(
            f"{name}: {rate:,.0f} img/s, {result.faces / result.seconds:,.0f} faces/s over {count:,} paths "
            f"in {result.seconds:.1f} s; {rate / peer:.0%} of nvJPEG's {peer:,.0f} img/s"
        )
        if self.options.stats:
            print(result.stats)

    def decoding(self) -> None:
        for folder in ("detect", "phone"):
            rate, peer = self.jpeg_rate("decode", folder, self.options.seconds), self.peer_rate(folder)
            print(f"decoding {folder}: {rate:,.0f} img/s, {rate / peer:.1f} times nvJPEG's {peer:,.0f}")

    def encoding(self) -> None:
        for folder in ("detect", "phone"):
            for mode in ("encode", "patch"):
                print(f"{mode} {folder}: {self.jpeg_rate(mode, folder, self.options.seconds / 5):,.0f} img/s")

    def torch(self) -> None:
        count = int(1_000 * self.options.seconds)
        peers = report_of(sys.executable, HERE / "gpu_torch.py", find_yunet(), count, *self.photos("detect"))
        for name, peer in peers.items():
            rate = self.rates[f"PyTorch, {name}"] = peer["images_per_second"]
            lead = (
                f"; facemill is {self.rates['detect'] / rate:.1f} times as fast"
                if "detect" in self.rates
                else ""
            )
            print(f"PyTorch, {name}: {rate:,.0f} img/s, {peer['faces_per_image']:.1f} faces a photo{lead}")

    def start(self) -> None:
        command = [self.options.program, "detect", self.photos("detect")[0], "--device", "cuda", "--quiet"]
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            seconds.append(time.perf_counter() - began)
        print(f"one photo: {statistics.median(seconds):.2f} s, the median of {len(seconds)} processes")

    def kernels(self) -> None:
        rates = report_of(self.options.helpers / "gpu_ceilings")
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
        for name, count in (("detect", 15_000), ("detect", 100_000), ("redact", 4_000)):
            with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
                try:
                    result = self.run(JOBS[name], count)
                finally:
                    watcher.terminate()
                card = max(int(line) for line in watcher.communicate()[0].split())
            # The kernel's own figure for a child would include this script's peak.
            (host,) = re.findall(r"(\d+) MiB host", result.stats)
            print(
                f"{name} over {count:,} paths: {count / result.seconds:,.0f} img/s; "
                f"peak {host} MiB on the host, {card:,} MiB on the card"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--program", default=BUILD / "facemill")
    parser.add_argument(
        "--helpers", type=Path, default=BUILD / "tests/bench", help="where jpeg_rates and gpu_ceilings are"
    )
    parser.add_argument(
        "--seconds", type=float, default=15, help="about how long each job runs (%(default)s)"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scratch", help="where lists and outputs go; needs 30 GB")
    parser.add_argument("--stats", action="store_true", help="also print facemill's own --stats")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the main rates in")
    options = parser.parse_args()
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    print(f"{os.cpu_count()} host cores")
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        bench = Bench(options, Path(scratch))
        for part in options.only:
            if part in JOBS:
                bench.time_job(part)
            else:
                getattr(bench, part)()
            sys.stdout.flush()
    if options.chart:
        bars = {label: bench.rates[name] for name, label in CHARTED.items() if name in bench.rates}
        options.chart.write_text(bar_chart("Photos a second, 1 MP JPEGs of 7 faces", bars))


if __name__ == "__main__":
    main()
