#!/usr/bin/env python3
"""Times whole facemill processes on the CPU, beside ONNX Runtime, OpenVINO, OpenCV and MediaPipe.

DATA has the folders detect, landmarks and portrait, each with images/*.jpg. Every listed path is read and
decoded anew. facemill's time includes its start-up. The peers' leaves it out, and they run as one
process on each core, so that none of them waits for another thread. They are installed from pip
into an environment of their own on the first run.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inputs import find_photos, find_yunet, make_phone_photos

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COLD_RUNS = 11


@dataclass(frozen=True)
class Job:
    folder: str
    step: str
    peers: dict[str, str]
    given_faces: bool = False
    writes: bool = False


JOBS = {
    "detect": Job(
        "detect",
        "detect",
        {
            "ONNX Runtime": "onnx_runtime",
            "OpenVINO, network alone": "openvino_alone",
            "OpenCV FaceDetectorYN": "opencv",
        },
    ),
    "landmarks": Job(
        "detect", "landmarks --landmarker facemesh", {"MediaPipe": "mediapipe_mesh"}, given_faces=True
    ),
    "masks": Job("portrait", "segment", {"MediaPipe": "mediapipe_selfie"}, writes=True),
}
PARTS = (*JOBS, "multiples", "cold")


@dataclass(frozen=True)
class Result:
    seconds: float
    cpu_seconds: float
    faces: int


def best_of(results: list[Result]) -> Result:
    return Result(min(r.seconds for r in results), min(r.cpu_seconds for r in results), results[0].faces)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def as_lines(records: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def install_peers(folder: Path) -> Path:
    python = folder / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", HERE / "cpu-requirements.txt"], check=True)
    # Its only further dependency sends usage statistics.
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", "openvino"], check=True)
    return python


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.out = scratch / "out"
        self.python = install_peers(Path(options.peers))

    def photos(self, folder: str) -> list[Path]:
        return find_photos(self.options.data, folder)

    def facemill(self, *words: object, records: str = "") -> tuple[Result, str]:
        shutil.rmtree(self.out, ignore_errors=True)
        command = [str(word) for word in (self.options.program, *words, "--device", "cpu", "--quiet")]
        start, cpu_start = time.perf_counter(), children_cpu_seconds()
        text = subprocess.run(command, input=records, stdout=subprocess.PIPE, text=True, check=True).stdout
        return Result(
            time.perf_counter() - start, children_cpu_seconds() - cpu_start, text.count('"box"')
        ), text

    def detected(self, folder: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.facemill("detect", *self.photos(folder))[1].splitlines()]

    def peer(self, name: str, records: list[dict[str, Any]], cores: list[int]) -> Result:
        running = []
        for share, core in enumerate(cores):
            listing = self.scratch / f"share{share}.jsonl"
            listing.write_text(as_lines(records[share :: len(cores)]))
            command = [
                "taskset",
                "-c",
                core,
                self.python,
                HERE / "cpu_peers.py",
                name,
                find_yunet(),
                self.out,
            ]
            with listing.open() as stdin, listing.with_suffix(".log").open("w") as log:
                words = [str(word) for word in command]
                running.append(
                    (subprocess.Popen(words, stdin=stdin, stdout=subprocess.PIPE, stderr=log), log.name)
                )
        reports = [process.communicate()[0] for process, _ in running]
        for process, log_name in running:
            if process.returncode != 0:
                sys.exit(f"{name} failed:\n{Path(log_name).read_text()}")
        shares = [Result(**json.loads(report)) for report in reports]
        return Result(
            max(share.seconds for share in shares),
            sum(share.cpu_seconds for share in shares),
            sum(share.faces for share in shares),
        )

    def compare(self, name: str, cores: list[int]) -> None:
        job = JOBS[name]
        photos = (
            self.detected(job.folder)
            if job.given_faces
            else [{"path": str(p)} for p in self.photos(job.folder)]
        )
        count = self.options.paths * len(cores)
        # Each photo fills a run of places, so that every peer process gets the same photos.
        records = [{**photos[i // len(cores) % len(photos)], "name": f"{i}.jpg"} for i in range(count)]
        words = [*job.step.split(), "--threads", len(cores), *(["-o", self.out] * job.writes)]
        runs: dict[str, list[Result]] = {title: [] for title in ("facemill", *job.peers)}
        for _ in range(self.options.rounds):
            runs["facemill"].append(self.facemill(*words, records=as_lines(records))[0])
            for title, peer in job.peers.items():
                runs[title].append(self.peer(peer, records, cores))
        ours = best_of(runs.pop("facemill"))
        print(f"{name}, {len(cores)} of the cores, {count:,} paths")
        self.show("facemill", ours, count)
        for title, results in runs.items():
            theirs = best_of(results)
            lead, cpu_lead = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
            self.show(title, theirs, count, f"; facemill is {lead:.2f}x, by CPU time {cpu_lead:.2f}x")

    @staticmethod
    def show(title: str, result: Result, count: int, remark: str = "") -> None:
        faces = f", {result.faces / count:.1f} faces" if result.faces else ""
        cost = f"{1000 * result.cpu_seconds / count:.1f} ms of CPU{faces} a photo"
        print(f"  {title:24}{count / result.seconds:7.1f} img/s, {cost}{remark}", flush=True)

    def multiples(self) -> None:
        """Start-up is a small share of each, since every list takes seconds."""
        make_phone_photos(self.photos("landmarks")[:8], self.scratch / "phone")
        wider, phone = self.photos("detect"), sorted((self.scratch / "phone").iterdir())

        def cost(photos: list[Path], *words: object) -> float:
            runs = [self.facemill(*words, *photos, "--threads", 1)[0] for _ in range(self.options.rounds)]
            return best_of(runs).cpu_seconds / len(photos)

        unit = cost(wider * 2, "detect")
        print(f"CPU time as a multiple of detect's {1000 * unit:.1f} ms a photo")
        print(f"  redact {cost(wider, 'redact', '-o', self.out) / unit:.1f}")
        print(f"  detect of a 12 MP photo {cost(phone * 4, 'detect') / unit:.1f}", flush=True)

    def cold_start(self) -> None:
        records = [record for record in self.detected("detect") if len(record["faces"]) == 1]
        photo = min(records, key=lambda record: abs(record["width"] * record["height"] - 1e6))
        runs = [self.facemill("align", photo["path"], "-o", self.out)[0] for _ in range(COLD_RUNS)]
        print(
            f"align, one {photo['width']}x{photo['height']} photo, a new process: "
            f"{statistics.median(run.seconds for run in runs):.3f} s, "
            f"{statistics.median(run.cpu_seconds for run in runs):.3f} s of CPU (medians of {COLD_RUNS})"
        )


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--program", default=ROOT / "build/facemill")
    parser.add_argument("--peers", default=ROOT / ".deps/peers", help="the peers' environment (%(default)s)")
    parser.add_argument(
        "--paths", type=int, default=120, help="length of the list, for each core (%(default)s)"
    )
    parser.add_argument(
        "--rounds", type=int, default=3, help="turns that each takes; its best counts (%(default)s)"
    )
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, len(cores)}))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else os.uname().machine}, {len(cores)} cores")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for threads in options.threads:
            os.sched_setaffinity(0, cores[:threads])
            for name in JOBS:
                if name in options.only:
                    bench.compare(name, cores[:threads])
        os.sched_setaffinity(0, cores)
        if "multiples" in options.only:
            bench.multiples()
        if "cold" in options.only:
            bench.cold_start()


if __name__ == "__main__":
    main()
