#!/usr/bin/env python3
"""Times facemill as a filter: a tar through pipes beside the same tar in files, and a live video.

DATA has the folder landmarks/images. The live row plays CLIP in a loop, in real time. Needs ffmpeg.
"""

import argparse
import filecmp
import re
import statistics
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from inputs import find_photos

BUILD = Path(__file__).resolve().parents[2] / "build"
RATE = 30


def seconds_of(script: str, folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=folder, check=True)
    return time.perf_counter() - start


def compare_tars(options: argparse.Namespace, folder: Path) -> None:
    photos = find_photos(options.data, "landmarks")
    with tarfile.open(folder / "in.tar", "w") as tar:
        for i in range(options.photos):
            tar.add(photos[i % len(photos)], f"{i:07}.jpg")
    step = f"{options.program} align --size 256 --device {options.device} --quiet --records /dev/null"
    files = seconds_of(f"{step} in.tar -o files.tar", folder)
    pipes = seconds_of(f"cat in.tar | {step} - --format tar -o - | cat > pipes.tar", folder)
    is_same = filecmp.cmp(folder / "files.tar", folder / "pipes.tar", shallow=False)
    print(
        f"a tar of {options.photos:,} photos: {options.photos / files:,.0f} img/s in files, "
        f"{options.photos / pipes:,.0f} through pipes, which is {files / pipes:.0%}; "
        f"{'the same bytes' if is_same else 'OTHER BYTES'}"
    )


def peak_mebibytes(process: int) -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kibibytes) >> 10


def play_live(options: argparse.Namespace, folder: Path) -> None:
    """A frame's delay runs from when the camera was due to send it until it has been read back."""
    loop = folder / "loop.mp4"
    quiet = ["ffmpeg", "-v", "error"]
    shape = f"scale={options.size.replace('x', ':')},fps={RATE}"
    encoding = f"-an -vf {shape} -c:v libx264 -preset veryfast -bf 0 -g {2 * RATE}".split()
    subprocess.run([*quiet, "-i", options.clip, *encoding, loop], check=True)
    sending = (
        f"{'-re' * (not options.unpaced)} -stream_loop -1 -i {loop} -t {options.seconds} -c copy -f mpegts -"
    )
    redacting = f"redact - --format ts -o - --device {options.device} --quiet"
    counting = "-probesize 50k -i - -c copy -flush_packets 1 -f framecrc -"
    start = time.perf_counter()
    with (
        subprocess.Popen([*quiet, *sending.split()], stdout=subprocess.PIPE) as camera,
        subprocess.Popen(
            [options.program, *redacting.split()], stdin=camera.stdout, stdout=subprocess.PIPE
        ) as redactor,
        subprocess.Popen(
            [*quiet, *counting.split()], stdin=redactor.stdout, stdout=subprocess.PIPE
        ) as counter,
    ):
        assert counter.stdout
        tenth = int(options.seconds * RATE / 10)
        delays: list[float] = []
        for _ in filter(lambda line: not line.startswith(b"#"), counter.stdout):
            delays.append(time.perf_counter() - start - len(delays) / RATE)
            # The last tenth is told a little early, while the process is still there to ask.
            if (len(delays) + 2 * RATE) % tenth == 0 and len(delays) < 10 * tenth - RATE:
                recent = delays[-tenth:]
                delay = f"; delay {statistics.median(recent):.2f} s, at most {max(recent):.2f}"
                peak = f"frame {len(delays):,}: peak {peak_mebibytes(redactor.pid)} MiB"
                print(peak if options.unpaced else peak + delay, flush=True)
    seconds = time.perf_counter() - start
    print(f"{len(delays):,} frames of {options.size} in {seconds:.1f} s, status {redactor.returncode}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=lambda text: Path(text).resolve(), default=BUILD / "facemill")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--scratch", help="where the files go")
    rows = parser.add_subparsers(required=True)
    tar = rows.add_parser("tar")
    tar.add_argument("data", metavar="DATA")
    tar.add_argument("--photos", type=int, default=40_000)
    tar.set_defaults(measure=compare_tars)
    live = rows.add_parser("live")
    live.add_argument("clip", metavar="CLIP")
    live.add_argument("--seconds", type=float, default=300)
    live.add_argument("--size", default="1920x1080")
    live.add_argument("--unpaced", action="store_true", help="as fast as it goes, for the memory alone")
    live.set_defaults(measure=play_live)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        options.measure(options, Path(folder))


if __name__ == "__main__":
    main()
