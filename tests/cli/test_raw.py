"""The raw files of cameras: DNGs that are made here, and real ones."""

import io
import shutil
import struct

import pytest
from batches import codes, tree
from pictures import Image, np, pixels

WIDTH, HEIGHT = 96, 64
BYTE, TEXT, SHORT, LONG, SIGNED_RATIONAL = 1, 2, 3, 4, 10


def directory(tags, start):
    """A TIFF directory that is to lie at `start`, with its long values behind it."""
    entries, tail = b"", b""
    for tag, (kind, values) in sorted(tags.items()):
        data = (
            values.encode() + b"\0"
            if kind == TEXT
            else struct.pack(f"<{len(values)}{' B HI     i'[kind]}", *values)
        )
        count = len(data) // {SHORT: 2, LONG: 4, SIGNED_RATIONAL: 8}.get(kind, 1)
        place = struct.pack("<I", start + 6 + 12 * len(tags) + len(tail))
        entries += struct.pack("<HHI", tag, kind, count) + (data.ljust(4, b"\0") if len(data) <= 4 else place)
        tail += data * (len(data) > 4)
    return struct.pack("<H", len(tags)) + entries + bytes(4) + tail


def raw_file(preview=(24, 16), orientation=1, is_dng=True):
    """The sensor saw red in the top left quarter, and grey elsewhere. The preview has blue there."""
    sensor = np.full((HEIGHT, WIDTH), 20_000, "<u2")
    sensor[: HEIGHT // 2, : WIDTH // 2] = 0
    sensor[: HEIGHT // 2 : 2, : WIDTH // 2 : 2] = 40_000
    small, jpeg = Image.new("RGB", preview, "grey"), io.BytesIO()
    small.paste("blue", (0, 0, preview[0] // 2, preview[1] // 2))
    small.save(jpeg, "JPEG")

    def picture(size, start, length, compression, photometric):
        longs = {
            254: int(compression != 1),
            256: size[0],
            257: size[1],
            273: start,
            278: size[1],
            279: length,
        }
        return {tag: (LONG, [value]) for tag, value in longs.items()} | {
            259: (SHORT, [compression]),
            262: (SHORT, [photometric]),
        }

    first = picture(preview, 2048 + sensor.nbytes, jpeg.tell(), 7, 6)
    first |= {
        258: (SHORT, [8] * 3),
        271: (TEXT, "Acme"),
        272: (TEXT, "Model 9"),
        274: (SHORT, [orientation]),
        277: (SHORT, [3]),
        330: (LONG, [1024]),
    }
    srgb = [3.24, -1.537, -0.499, -0.969, 1.876, 0.042, 0.056, -0.204, 1.057]
    if is_dng:
        first |= {
            50706: (BYTE, [1, 4, 0, 0]),
            50721: (SIGNED_RATIONAL, [part for value in srgb for part in (int(value * 1000), 1000)]),
        }
    second = picture((WIDTH, HEIGHT), 2048, sensor.nbytes, 1, 32803)
    second |= {258: (SHORT, [16]), 277: (SHORT, [1]), 33421: (SHORT, [2, 2]), 33422: (BYTE, [0, 1, 1, 2])}
    head = (b"II*\0\x08\0\0\0" + directory(first, 8)).ljust(1024, b"\0") + directory(second, 1024)
    return head.ljust(2048, b"\0") + sensor.tobytes() + jpeg.getvalue()


def read(facemill, folder, contents):
    (folder / "a.dng").write_bytes(contents)
    facemill("resize", "a.dng", "--size", "96", "-o", "out.png")
    return pixels(folder / "out.png")


@pytest.mark.parametrize(("preview", "channel"), [((24, 16), 0), ((72, 48), 0), ((96, 64), 2)])
@pytest.mark.parametrize(("orientation", "corner"), [(1, (8, 8)), (3, (-8, -8)), (6, (8, -8)), (8, (-8, 8))])
def test_only_a_large_preview_is_taken_and_either_way_it_is_upright(
    facemill, tmp_path, preview, channel, orientation, corner
):
    picture = read(facemill, tmp_path, raw_file(preview, orientation))
    assert picture.shape[:2] == ((HEIGHT, WIDTH) if orientation < 5 else (WIDTH, HEIGHT))
    assert picture[corner][channel] > 200 and picture[corner][1] < 60


def test_an_unknown_camera_is_refused_by_name(facemill, tmp_path):
    (tmp_path / "a.nef").write_bytes(raw_file(is_dng=False))
    error = facemill("detect", "a.nef", status=1).record["error"]
    assert error["code"] == "unsupported" and "Acme Model 9" in error["message"]


def test_a_cut_file_is_an_error_and_libraw_prints_nothing(facemill, tmp_path):
    (tmp_path / "a.dng").write_bytes(raw_file()[:9000])
    result = facemill("resize", "a.dng", "--size", "8", "-o", "out/", status=1)
    assert all(line.startswith("facemill: ") for line in result.stderr.splitlines())


def test_a_tiff_from_a_camera_is_still_a_tiff(facemill, tmp_path):
    Image.new("I;16", (WIDTH, HEIGHT), 1234).save(
        tmp_path / "a.tif", tiffinfo={271: "Canon", 272: "Canon EOS 6D"}
    )
    facemill("resize", "a.tif", "--size", "48", "-o", "out/")
    assert set(pixels(tmp_path / "out/a.tif").flat) == {1234}


def test_a_raw_file_and_its_twin_do_not_clash(facemill, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.NEF").write_bytes(raw_file())
    Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / "in/a.jpg")
    records = facemill("resize", "in", "--size", "32", "-o", "out/").records
    assert sorted(tree(tmp_path / "out")) == ["a.NEF.jpg", "a.jpg"]
    records = [record | {"faces": [{"box": [9, 9, 20, 20], "person": record["name"]}]} for record in records]
    facemill("export", "--to", "xmp", stdin=records)
    assert sorted(tree(tmp_path / "in")) == ["a.NEF", "a.jpg", "a.jpg.xmp", "a.xmp"]
    assert [record["faces"][0]["person"] for record in facemill("import", "--from", "xmp", "in").records] == [
        "a.NEF",
        "a.jpg",
    ]


def test_real_files_come_at_their_full_size(facemill, data, tmp_path):
    shutil.copytree(data / "real/raw", tmp_path / "in")
    result = facemill("resize", "in", "--size", "64", "-o", "out/")
    assert codes(result) == ["ok"] * 3
    assert [(record["width"], record["height"]) for record in result.records] == [
        (1734, 1156),
        (1224, 816),
        (768, 512),
    ]
