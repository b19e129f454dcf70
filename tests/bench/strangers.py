"""How near the embeddings of strangers come by chance, by how vague their faces are.

    facemill embed photos/ | tests/bench/strangers.py

No person may be in two of the photos. The table grounds the shares in src/vision/people/linkage.cpp.
"""

import itertools
import json
import sys
from typing import Any

import numpy as np

EDGES = (0, 0.05, 0.3, 0.6, 0.85, 1.001)


def ramp(value: float, none: float, full: float) -> float:
    return float(np.clip((value - none) / (full - none), 0, 1))


def vagueness_of(face: dict[str, Any]) -> float:
    """It mirrors `legibility_of` in src/vision/face/quality.cpp."""
    turn = float(np.hypot(face["pose"]["yaw"], face["pose"]["pitch"]))
    sight = ramp(max(face["box"][2:]), 16, 48) * ramp(face["sharpness"], 0.1, 0.35) * ramp(turn, 90, 30)
    return 1 - sight * ramp(face["score"], 0.4, 0.85) * (0.2 + 0.8 * ramp(face["presence"], 0, 0.9))


def main() -> None:
    faces = [(i, face) for i, line in enumerate(sys.stdin) for face in json.loads(line).get("faces", [])]
    photos = np.array([photo for photo, _ in faces])
    embeddings = np.array([face["embedding"] for _, face in faces])
    bands = np.digitize([vagueness_of(face) for _, face in faces], EDGES) - 1
    distances = 1 - embeddings @ embeddings.T
    print("vagueness  vagueness   pairs  nearest  one in 1,000")
    for a, b in itertools.combinations_with_replacement(range(len(EDGES) - 1), 2):
        pairs = distances[(bands[:, None] == a) & (bands == b) & (photos[:, None] != photos)]
        if len(pairs):
            rare = np.quantile(pairs, 0.001)
            print(f"{EDGES[a]:9} {EDGES[b]:10} {len(pairs):7} {pairs.min():8.2f} {rare:13.2f}")


if __name__ == "__main__":
    main()
