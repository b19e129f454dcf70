"""WebDataset shards, as inputs and as outputs."""

import io
import tarfile

import pytest
from batches import ALIGN, FACE, SHRINK, names, photos, picture, read_records, tree

# What each of four shards gets where tars go by their names.
BY_HASH = [["3.tar"], ["2.tar", "7.tar"], ["5.tar"], ["0.tar", "1.tar", "4.tar", "6.tar"]]
LONG = "é/" + "long" * 40
SHARD = {
    "a.txt": b"a cat",
    "a.jpg": picture(1),
    "a.seg.png": picture(2, "PNG"),
    "._a.jpg": b"",
    f"{LONG}.jpg": picture(3),
    f"{LONG}.cls": b"7",
}


def write_tar(path, members):
    with tarfile.open(path, "w") as tar:
        for name, contents in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(contents)
            tar.addfile(info, io.BytesIO(contents))


def read_tar(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def test_webdataset_reads_our_shards_with_their_side_files(facemill, tmp_path):
    webdataset = pytest.importorskip("webdataset")
    write_tar(tmp_path / "in.tar", SHARD)
    photos(tmp_path, "v1.2.jpg")
    facemill(*SHRINK, "in.tar", "v1.2.jpg", "-o", "out.tar")
    first, second, third = webdataset.WebDataset(str(tmp_path / "out.tar"), shardshuffle=False).decode("pil")
    assert (first["__key__"], first["txt"], first["jpg"].size, first["seg.png"].size) == (
        "a",
        "a cat",
        (16, 16),
        (32, 32),
    )
    assert (second["__key__"], second["cls"], third["__key__"]) == (LONG, 7, "v1_2")


def test_records_lead_back_into_a_tar(facemill, tmp_path):
    write_tar(tmp_path / "in.tar", SHARD)
    records = facemill(*SHRINK, "in.tar", "-o", "small").records
    assert [(record["path"], record["member"]) for record in records] == [
        ("in.tar", "a.jpg"),
        ("in.tar", f"{LONG}.jpg"),
    ]
    result = facemill(*ALIGN, "-o", "out.tar", stdin=[records[0] | {"faces": [FACE] * 2}])
    assert result.record["faces"][1]["outputs"] == [{"step": "align", "path": "out.tar", "member": "a_1.jpg"}]
    assert list(read_tar(tmp_path / "out.tar")) == [
        f"a_{i}.{end}" for i in (0, 1) for end in ("jpg", "txt", "seg.png")
    ]


def test_redact_carries_no_side_files(facemill, tmp_path):
    write_tar(tmp_path / "in.tar", SHARD)
    facemill("redact", "-o", "out.tar", stdin=[{"path": "in.tar", "member": "a.jpg", "faces": []}])
    assert list(read_tar(tmp_path / "out.tar")) == ["a.jpg"]


def test_member_names_cannot_lead_out_of_the_output(facemill, tmp_path):
    write_tar(
        tmp_path / "in.tar", {"../../a.jpg": picture(), "../../a.txt": b"", f"{tmp_path}/b.jpg": picture()}
    )
    facemill(*SHRINK, "in.tar", "-o", "deep/out")
    assert set(tree(tmp_path)) == {"in.tar", "deep/out/a.jpg", "deep/out/a.txt", f"deep/out{tmp_path}/b.jpg"}


@pytest.mark.parametrize(("cut", "whole"), [(0, 0), (2100, 1), (2700, 1), (4096, 2)])
def test_a_tar_that_is_cut_short_ends_with_an_error(facemill, tmp_path, cut, whole):
    with tarfile.open(tmp_path / "in.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for name in "abc":
            info = tarfile.TarInfo(f"{name}.jpg")
            info.size = 1536
            tar.addfile(info, io.BytesIO(picture(size=(8, 8)).ljust(info.size, b"\0")))
    (tmp_path / "in.tar").write_bytes((tmp_path / "in.tar").read_bytes()[:cut])
    result = facemill(*SHRINK, "in.tar", "-o", "out", status=1)
    assert [record["status"] for record in result.records] == ["ok"] * whole + ["error"]


def test_shards_take_tars_whole(facemill, tmp_path):
    write_tar(tmp_path / "in.tar", SHARD)
    parts = [
        names(facemill(*SHRINK, "in.tar", "-o", "out-{shard}.tar", "--shard", f"{i}/2")) for i in range(2)
    ]
    assert (
        sorted(map(len, parts))
        == sorted(len(read_tar(tmp_path / f"out-{i}.tar")) * 2 // 5 for i in range(2))
        == [0, 2]
    )


def test_photos_with_dots_in_their_names_are_each_a_sample(facemill, tmp_path):
    files = ["J.R._Smith_1.jpg", "J.R._Smith_2.jpg", "at 10.15.30.png", "at 10.16.02.png"]
    members = {"__meta__": b"{}", "J.R._Smith_1.txt": b"one"} | {name: picture() for name in files}
    write_tar(tmp_path / "in.tar", members)
    assert names(facemill(*SHRINK, "in.tar", "-o", "out")) == files
    assert tree(tmp_path / "out")["J.R._Smith_1.txt"] == b"one"


def test_a_mask_is_a_side_file_wherever_it_lies_and_is_counted(facemill, tmp_path):
    write_tar(tmp_path / "in.tar", {"b.mask.png": picture(1, "PNG"), "b.image.jpg": picture(2)})
    result = facemill(*SHRINK, "in.tar", "-o", "out")
    assert names(result) == ["b.image.jpg"] and "1 .png passed over" in result.stderr


def test_keys_may_start_again_in_each_tar(facemill, tmp_path):
    for tar in ("a.tar", "b.tar"):
        write_tar(tmp_path / tar, {"0.jpg": picture()})
    assert names(facemill(*SHRINK, "a.tar", "b.tar", "-o", "out")) == ["0.jpg", "b/0.jpg"]


def test_tars_are_dealt_evenly_unless_the_job_began_by_hash(facemill, tmp_path):
    tars = [f"{i}.tar" for i in range(8)]
    for tar in tars:
        write_tar(tmp_path / tar, {f"{tar[0]}.jpg": picture()})

    def shard(index, listed):
        options = ("--shard", f"{index}/4", "--records", "r{shard}", "--resume")
        facemill(*SHRINK, "-o", "out", "--existing", "replace", *options, stdin=listed)
        return [record["path"] for record in read_records(tmp_path / f"r{index}")]

    assert [shard(i, tars[::-1] if i % 2 else tars) for i in range(4)] == [tars[i::4] for i in range(4)]
    for index in range(4):
        (tmp_path / f"r{index}").unlink()
    for index in range(1, 4):
        (tmp_path / f"r{index}.resume").unlink()
    (tmp_path / "r0.resume").write_text("facemill-resume 1 0 0 0\n")
    assert [shard(i, tars) for i in range(4)] == BY_HASH
