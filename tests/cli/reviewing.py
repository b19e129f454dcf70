"""A running `facemill review`, and requests to it."""

import contextlib
import http.client
import json
import subprocess
from urllib.parse import urlsplit

from clips import ffmpeg


def counting_clip(path, sound="", codecs=""):
    """Two seconds, in which each frame is four levels lighter than the one before."""
    ffmpeg(
        "-f lavfi -i color=s=96x64:d=2,geq=lum=20+4*N:cb=128:cr=128",
        sound,
        codecs,
        "-g 10 -pix_fmt yuv420p",
        path,
    )
    return path


def frame_records(path, faces_by_frame):
    return [
        {"path": path, "frame": i, "time": i / 25, "faces": faces} for i, faces in enumerate(faces_by_frame)
    ]


class Review:
    def __init__(self, process, path):
        self.process, self.path = process, path
        self.address = process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.host, self.port, self.home = parts.netloc, parts.port, parts.path

    def request(self, target, body=None, **headers):
        """`target` is below the secret address unless it starts with a slash."""
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            url = target if target.startswith("/") else self.home + target
            connection.request("GET" if body is None else "POST", url, body, headers)
            response = connection.getresponse()
            response.body = response.read()
        return response

    @contextlib.contextmanager
    def streaming(self, target):
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            connection.request("GET", self.home + target)
            yield connection.getresponse()

    def get(self, target):
        response = self.request(target)
        assert response.status == 200, response.body
        return json.loads(response.body)

    def edit(self, do, status=200, **fields):
        change = {"do": do, "revision": self.get("state")["revision"]} | fields
        response = self.request("edit", json.dumps(change), Origin=f"http://{self.host}")
        assert response.status == status, response.body
        return json.loads(response.body) if status == 200 else response.body.decode()

    @property
    def records(self):
        return [json.loads(line) for line in self.path.read_text("utf-8-sig").splitlines() if line.strip()]


@contextlib.contextmanager
def reviewing(facemill, records, *options):
    """`records` is a list, or the bytes of a file."""
    path = facemill.folder / "found.jsonl"
    path.write_bytes(
        records if isinstance(records, bytes) else "".join(json.dumps(r) + "\n" for r in records).encode()
    )
    command = [facemill.program, "review", path.name, "--no-open", *options]
    with subprocess.Popen(command, cwd=facemill.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Review(process, path)
        finally:
            process.kill()
