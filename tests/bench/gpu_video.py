#!/usr/bin/env python3
"""Times whole facemill processes on clips on a GPU, beside the card's decoders alone and the encoder alone.

CLIP is looped to the length that each row needs. Needs the ffmpeg program.
"""

import argparse
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


@dataclass(frozen=True)
class Row:
    step: str
    clips: int
    frames: int  # Of all clips together: about what an H100 gets through in a second at 1080p.


ROWS = {
    "detect": Row("detect", 1, 700),
    "detect-many": Row("detect", 14, 3_000),
    "redact": Row("redact", 1, 100),
    "redact-many": Row("redact", 6, 100),
}


def output_of(*command: object) -> bytes:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, check=True).stdout


def loop(clip: Path, frames: int, to: Path) -> Path:
    output_of("ffmpeg", "-v", "error", "-stream_loop", -1, "-i", clip, "-frames:v", frames, "-c", "copy", to)
    return to


def measure(name: str, options: argparse.Namespace, folder: Path) -> None:
    row = ROWS[name]
    long = loop(options.clip, 10_000, folder / "long.mp4")
    alone = ["decode", long, row.clips] if row.step == "detect" else ["encode", long]
    ceiling = float(output_of(options.ceilings, *alone))
    clips = [folder / f"{i}.mp4" for i in range(row.clips)]
    loop(options.clip, int(row.frames * options.seconds / row.clips), clips[0])
    for copy in clips[1:]:
        copy.hardlink_to(clips[0])
    more = ["-o", folder / "out"] * (row.step == "redact") + ["--stats" if options.stats else "--quiet"]
    start = time.perf_counter()
    frames = output_of(options.program, row.step, *clips, "--device", "cuda", *more).count(b"\n")
    seconds = time.perf_counter() - start
    print(
        f"{name}: {frames / seconds:,.0f} frames/s over {frames:,} in {seconds:.1f} s; "
        f"{frames / seconds / ceiling:.0%} of {ceiling:,.0f}, the {alone[0]}r alone",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", metavar="CLIP", type=Path)
    parser.add_argument("--program", default=BUILD / "facemill")
    parser.add_argument("--ceilings", default=BUILD / "tests/bench/clip_ceilings")
    parser.add_argument("--seconds", type=float, default=25, help="about how long each row runs")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--stats", action="store_true", help="also print facemill's own --stats")
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, options, Path(folder))


if __name__ == "__main__":
    main()
