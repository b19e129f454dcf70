"""Reading and making pictures, for the tests of the steps that change them."""

import functools
import struct

import pytest

np = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")
ImageCms = pytest.importorskip("PIL.ImageCms")

# Of samples/astronaut.jpg, so that tests of geometry need no network.
BOX = [178, 62, 92, 118]
FIVE_POINTS = [[203.5, 101.0], [247.0, 103.5], [224.5, 127.0], [201.5, 141.0], [245.0, 143.0]]


def pixels(path, mode=None):
    picture = Image.open(path)
    return np.asarray(picture.convert(mode) if mode else picture).astype(float)


def given(path, *faces):
    """A record whose faces are boxes or lists of landmarks."""
    return {
        "path": str(path),
        "faces": [{"box" if np.ndim(f) == 1 else "landmarks": np.array(f).tolist()} for f in faces],
    }


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


@functools.cache
def swapped_profile():
    """sRGB with its red and green primaries exchanged, so that ignoring it is plain to see."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    table_end = 132 + 12 * struct.unpack_from(">I", profile, 128)[0]
    table = profile[:table_end].replace(b"rXYZ", b"....").replace(b"gXYZ", b"rXYZ").replace(b"....", b"gXYZ")
    return table + profile[table_end:]
