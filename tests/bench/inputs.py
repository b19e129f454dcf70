"""Where the benchmarks find their photos and weights."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

YUNET = "face_detection_yunet_2023mar.onnx"
PHONE_SIZE = (4032, 3024)


def find_photos(data: str, folder: str) -> list[Path]:
    return sorted(Path(data, folder, "images").resolve().glob("*.jpg"))


def find_weights(file: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "facemill")
    for folder in [*os.environ.get("FACEMILL_MODELS", "").split(":"), cache]:
        if Path(folder, file).exists():
            return Path(folder, file)
    sys.exit(f"{file} is not installed: run 'facemill models fetch'")


def find_yunet() -> Path:
    return find_weights(YUNET)


def make_phone_photos(sources: list[Path], folder: Path) -> None:
    """Enlarges photos to 12 MP, with the sensor noise that makes a phone's files about 3 MB."""
    folder.mkdir()
    noise = np.random.default_rng(0).integers(-5, 6, (*PHONE_SIZE[::-1], 1), np.int16)

    def enlarge(source: Path) -> None:
        large = np.asarray(
            ImageOps.fit(Image.open(source).convert("RGB"), PHONE_SIZE, Image.Resampling.BILINEAR)
        )
        Image.fromarray((large + noise).clip(0, 255).astype(np.uint8)).save(folder / source.name, quality=92)

    with ThreadPoolExecutor() as pool:
        list(pool.map(enlarge, sources))
