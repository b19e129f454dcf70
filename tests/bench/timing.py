"""Times one whole facemill process over a list of photos."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Result:
    seconds: float
    faces: int
    stats: str


def run_facemill(
    words: Sequence[str | Path], photos: list[Path], count: int, scratch: Path, writes: bool
) -> Result:
    """A job that writes gets records with names of their own, so that no two share an output."""
    listing, records, out = (scratch / name for name in ("list", "records.jsonl", "out"))
    with listing.open("w") as lines:
        for i in range(count):
            path = str(photos[i % len(photos)])
            print(json.dumps({"path": path, "name": f"{i // 1000}/{i}.jpg"}) if writes else path, file=lines)
    command = [*words, "--stats", *(["-o", str(out)] * writes)]
    with listing.open() as stdin, records.open("w") as stdout:
        start = time.perf_counter()
        done = subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, check=False)
        seconds = time.perf_counter() - start
    text, stats = records.read_bytes(), done.stderr.decode()
    if done.returncode != 0 or text.count(b"\n") != count:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{stats}")
    shutil.rmtree(out, ignore_errors=True)
    return Result(seconds, text.count(b'"box"'), stats)
