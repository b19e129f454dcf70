"""How many redacted faces the embedder still names, for each style and region.

    redaction.py FACEMILL FOLDER

FOLDER has a labels.jsonl with each photo's `file` and `person`. A person's first photo is their reference.
Each other photo is redacted, and its main face is embedded with the landmarks that it had before, as if
somebody had aligned it by hand. The first figure is how often the nearest reference is the right one, and the
second how often it also lies within the embedder's limit.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SFACE = json.loads((Path(__file__).parents[2] / "models/sface.json").read_text())


def main(program, folder):
    def run(*words, records):
        text = "".join(json.dumps(record) + "\n" for record in records)
        done = subprocess.run(
            [program, *words, "-q"], input=text, stdout=subprocess.PIPE, text=True, check=True
        )
        return [json.loads(line) for line in done.stdout.splitlines()]

    def embeddings(records, paths):
        given = [{"path": path, "faces": r["faces"]} for r, path in zip(records, paths, strict=True)]
        return np.array([record["faces"][0]["embedding"] for record in run("embed", records=given)])

    labels = map(json.loads, (folder / "labels.jsonl").read_text().splitlines())
    photos = [{"path": str(folder / label["file"]), "who": label["person"]} for label in labels]
    references, others = {}, []
    for record in run("landmarks", "--points", "5", "--faces", "largest", records=photos):
        if references.setdefault(record["who"], record) is not record:
            others.append(record)
    known = embeddings(references.values(), [record["path"] for record in references.values()])

    def share_named(paths):
        distances = 1 - embeddings(others, paths) @ known.T
        right = np.array(list(references))[distances.argmin(1)] == [record["who"] for record in others]
        sure = right & (distances.min(1) < SFACE["output"]["max_distance"])
        return f"{right.mean():.1%}, {sure.mean():.1%}"

    print(f"{len(others)} faces of {len(references)} people")
    print("uncovered:", share_named([record["path"] for record in others]))
    for region in ("eyes", "face"):
        for style in ("blur", "mosaic", "solid"):
            with tempfile.TemporaryDirectory() as scratch:
                options = ["--region", region, "--style", style]
                done = run("redact", "--trust-faces", *options, "-o", scratch, records=others)
                print(*options, share_named([record["outputs"][0]["path"] for record in done]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
