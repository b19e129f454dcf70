"""Shards that are compressed, or come and go through pipes."""

import gzip
import io
import os
import subprocess
import tarfile
import threading

import pytest
from batches import SHRINK, codes, names, picture, read_records, tree
from clips import frames_of, stage, write_clip
from test_tars import SHARD, write_tar


def zstd(data, *words):
    return subprocess.run(["zstd", "-c", *words], input=data, stdout=subprocess.PIPE, check=True).stdout


PACK = {"tar": bytes, "tar.gz": gzip.compress, "tgz": gzip.compress, "tar.zst": zstd}
UNPACK = {
    "tar": bytes,
    "tar.gz": gzip.decompress,
    "tgz": gzip.decompress,
    "tar.zst": lambda data: zstd(data, "-d"),
}


def members_of(data):
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def samples_of(count):
    return {
        f"{i:04}.{end}": picture(i) if end == "jpg" else b"%d" % i
        for i in range(count)
        for end in ("jpg", "cls")
    }


@pytest.fixture
def shard(facemill, tmp_path):
    """The bytes of a tar, and of what SHRINK makes of it as a plain file."""
    write_tar(tmp_path / "in.tar", SHARD)
    facemill(*SHRINK, "in.tar", "-o", "plain.tar")
    return (tmp_path / "in.tar").read_bytes(), (tmp_path / "plain.tar").read_bytes()


@pytest.mark.parametrize("kind", PACK)
def test_a_compressed_file_holds_what_a_plain_one_holds(facemill, tmp_path, shard, kind):
    (tmp_path / f"packed.{kind}").write_bytes(PACK[kind](shard[0]))
    facemill(*SHRINK, f"packed.{kind}", "-o", f"out.{kind}")
    assert UNPACK[kind]((tmp_path / f"out.{kind}").read_bytes()) == shard[1]


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "tar.zst"])
def test_a_tar_goes_from_stdin_to_stdout(facemill, tmp_path, shard, kind):
    result = facemill(*SHRINK, "-", "--format", kind, "-o", "-", "--records", "r", stdin=PACK[kind](shard[0]))
    assert UNPACK[kind](result.stdout) == shard[1]
    assert [record["path"] for record in read_records(tmp_path / "r")] == ["-", "-"]


def test_a_fifo_and_a_process_substitution_are_read(facemill, tmp_path, shard):
    os.mkfifo(tmp_path / "fifo")
    writer = threading.Thread(target=(tmp_path / "fifo").write_bytes, args=[gzip.compress(shard[0])])
    writer.start()
    facemill(*SHRINK, "fifo", "-o", "a.tar")
    writer.join()
    words = facemill.command(*SHRINK, "-o", "b.tar")
    subprocess.run(
        ["bash", "-c", '"$@" <(cat in.tar)', "-", *words], cwd=tmp_path, capture_output=True, check=True
    )
    assert (tmp_path / "a.tar").read_bytes() == (tmp_path / "b.tar").read_bytes() == shard[1]


def test_a_folder_of_shards_is_walked_on_request(facemill, tmp_path):
    (tmp_path / "in").mkdir()
    for name, kind in (("a", "tar"), ("b", "TAR.GZ"), ("c", "tar.zst")):
        write_tar(tmp_path / "made", {f"{name}.jpg": picture()})
        (tmp_path / f"in/{name}.{kind}").write_bytes(PACK[kind.lower()]((tmp_path / "made").read_bytes()))
    assert "--media shards" in facemill(*SHRINK, "in", "-o", "out", status=None).stderr
    assert names(facemill(*SHRINK, "in", "--media", "shards", "-o", "out")) == ["a.jpg", "b.jpg", "c.jpg"]


def test_records_lead_back_into_a_compressed_tar_but_not_into_a_pipe(facemill, tmp_path, shard):
    (tmp_path / "in.tgz").write_bytes(gzip.compress(shard[0]))
    records = facemill(*SHRINK, "in.tgz", "-o", "first").records
    facemill(*SHRINK, "-o", "again.tar", stdin=records)
    assert (tmp_path / "again.tar").read_bytes() == shard[1]

    records = facemill(*SHRINK, "-", "-o", "second", stdin=shard[0]).records
    error = facemill(*SHRINK, "-o", "third", stdin=records, status=1).records[0]["error"]
    assert "a.jpg" in error["message"] and "came through a pipe" in error["message"]


@pytest.mark.parametrize("output", ["out.tar.gz", "out.tar.zst", "{part}.tar.gz"])
def test_a_compressed_job_resumes(facemill, tmp_path, output):
    write_tar(tmp_path / "in.tar", samples_of(30))
    (tmp_path / "in.tar.zst").write_bytes(zstd((tmp_path / "in.tar").read_bytes()))
    words = [*SHRINK, "../in.tar.zst", "-o", output, "--records", "r", "--resume"]
    words += ["--max-samples", "8"] * ("{part}" in output)
    results = []
    for folder in (tmp_path / "whole", tmp_path / "resumed"):
        folder.mkdir()
        facemill(*words, cwd=folder)
        if folder.name == "resumed":
            (folder / "r").write_bytes((folder / "r").read_bytes()[:2000])
            facemill(*words, cwd=folder)
        results.append({name: data for name, data in tree(folder).items() if name != "r.resume"})
    assert results[0] == results[1]


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "tar.zst"])
def test_a_stream_that_breaks_off_ends_with_an_error_and_a_whole_tar(facemill, tmp_path, kind):
    write_tar(tmp_path / "in.tar", {name: data * 200 for name, data in samples_of(60).items()})
    packed = PACK[kind]((tmp_path / "in.tar").read_bytes())
    result = facemill(*SHRINK, "-", "-o", "out.tar", stdin=packed[: len(packed) * 3 // 4], status=1)
    *whole, last = codes(result)
    assert set(whole) == {"ok"} and last != "ok"
    assert len(members_of((tmp_path / "out.tar").read_bytes())) == 2 * len(whole)


@pytest.mark.parametrize("operand", ["in.tar", "-"])
def test_side_files_that_lie_apart_are_joined(facemill, tmp_path, operand):
    members = samples_of(5)
    write_tar(tmp_path / "in.tar", dict(sorted(members.items(), key=lambda item: item[0][::-1])))
    facemill(*SHRINK, operand, "-o", "out.tar", stdin=(tmp_path / "in.tar").read_bytes())
    assert list(members_of((tmp_path / "out.tar").read_bytes())) == list(members)


def test_a_side_file_too_far_down_a_stream_is_refused(facemill, tmp_path):
    one = picture(size=(4, 4))
    write_tar(tmp_path / "in.tar", {f"{i:04}.jpg": one for i in range(1500)} | {"0000.txt": b"late"})
    result = facemill(*SHRINK, "-", "-o", "out.tar", stdin=(tmp_path / "in.tar").read_bytes(), status=1)
    (failed,) = [record for record in result.records if "error" in record]
    assert (failed["member"], failed["error"]["code"]) == ("0000.txt", "incomplete")


@pytest.mark.parametrize("operand", ["in.tar", "-"])
def test_a_clip_in_a_tar_is_a_sample(facemill, tmp_path, operand):
    clip = write_clip(tmp_path / "clip.mp4", [stage([])] * 6).read_bytes()
    write_tar(tmp_path / "in.tar", {"a.mp4": clip, "a.txt": b"a wall", "b.jpg": picture()})
    result = facemill(*SHRINK, operand, "-o", "out.tar", stdin=(tmp_path / "in.tar").read_bytes())
    assert [record.get("frame") for record in result.records] == [*range(6), None]
    members = members_of((tmp_path / "out.tar").read_bytes())
    assert (list(members), members["a.txt"]) == (["a.mp4", "a.txt", "b.jpg"], b"a wall")
    (tmp_path / "small.mp4").write_bytes(members["a.mp4"])
    assert frames_of(tmp_path / "small.mp4").shape[::2] == (6, 16)


def test_webdataset_writes_and_reads_at_both_ends_of_a_pipe(facemill, tmp_path):
    webdataset = pytest.importorskip("webdataset")
    with webdataset.TarWriter(str(tmp_path / "in.tar.gz")) as writer:
        for i in range(3):
            writer.write({"__key__": f"s{i}", "jpg": picture(i), "json": {"i": i}})
    command = " ".join(facemill.command(*SHRINK, "-", "--format", "tar", "-o", "-"))
    read = webdataset.WebDataset(f"pipe:cat {tmp_path}/in.tar.gz | {command}", shardshuffle=False).decode(
        "pil"
    )
    assert [(sample["__key__"], sample["jpg"].size, sample["json"]) for sample in read] == [
        (f"s{i}", (16, 16), {"i": i}) for i in range(3)
    ]
