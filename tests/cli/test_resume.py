"""However a run is broken off, --resume ends as an unbroken run does."""

import json
import random
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest
from batches import FACE, SHRINK, photos, picture, tree

BLAZEFACE = "face_detection_full_range_sparse.tflite"
KEEP = ("--records", "job/records", "--resume")
CHAINS = {
    "files": (*SHRINK, "-o", "job/small"),
    "all": (
        *(*SHRINK, "-o", "job/small"),
        *("+", "resize", "--size", "8", "-o", "job/x.tar"),
        *("+", "normalize", "--dtype", "f16", "-o", "job/x.npy"),
    ),
}


def results(folder):
    return {name: contents for name, contents in tree(folder / "job").items() if not name.endswith(".resume")}


def unbroken(facemill, *arguments, **options):
    facemill(*arguments, "--records", "job/records", status=None, **options)
    expected = results(facemill.folder)
    shutil.rmtree(facemill.folder / "job")
    return expected


def many_photos(folder, count):
    photos(folder, *(f"in/{i // 50}/{i:03}.jpg" for i in range(count)))
    (folder / "in/0/007.jpg").write_bytes(b"damaged")
    photos(folder, "in/0/009.jpeg", "in/0/009")  # The last shares its output with 009.jpg.


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "the run has stalled"
        time.sleep(0.001)


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_after_signals_at_any_moment(facemill, tmp_path, chain, number):
    many_photos(tmp_path, 400)
    expected = unbroken(facemill, *CHAINS[chain], "in")
    dice = random.Random(number)
    records = tmp_path / "job/records"
    for round_ in range(1, 5):
        command = facemill.command(*CHAINS[chain], "in", *KEEP, "--threads", dice.choice([1, 2, 5]))
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as run:
            far = len(expected["records"]) * round_ * dice.random() / 4
            wait_for(lambda: run.poll() is not None or (records.exists() and records.stat().st_size > far))  # noqa: B023
            run.send_signal(number)
        assert run.returncode in (1, 130, -number)
        final = {
            name: data
            for name, data in results(tmp_path).items()
            if ".partial" not in name and name != "records"
        }
        assert final.items() <= expected.items()
    facemill(*CHAINS[chain], "in", *KEEP, status=1)
    assert results(tmp_path) == expected


def test_ctrl_c_while_waiting_for_stdin(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(facemill.command(*CHAINS["all"]), cwd=tmp_path, bufsize=0, **pipes) as run:
        run.stdin.write(b"a.jpg\n")
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
        assert b"stopped after 1 input" in run.stderr.read()
    assert set(results(tmp_path)) == {"small/a.jpg", "x.tar.partial", "x.npy.partial"}


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("room", [10, 500, 5000])
def test_after_a_full_disk(facemill, tmp_path, chain, room):
    many_photos(tmp_path, 60)
    expected = unbroken(facemill, *CHAINS[chain], "in")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))  # noqa: E731
    assert "cannot write job/" in facemill(*CHAINS[chain], "in", *KEEP, status=3, preexec_fn=limit).stderr
    facemill(*CHAINS[chain], "in", *KEEP, status=1)
    assert results(tmp_path) == expected


@pytest.mark.parametrize("chain", CHAINS)
def test_after_a_torn_record_finished_work_is_not_redone(facemill, tmp_path, chain):
    files = photos(tmp_path, *(f"{i}.jpg" for i in range(6)))
    facemill(*CHAINS[chain], *KEEP, stdin=files)
    expected = results(tmp_path)
    (tmp_path / "job/records").write_bytes(expected["records"][: len(expected["records"]) * 7 // 12])
    for finished in files[:3]:
        (tmp_path / finished).unlink()
    assert (
        "6 ok, 0 no face, 0 rejected, 0 errors; 3 done before"
        in facemill(*CHAINS[chain], *KEEP, stdin=files).stderr
    )
    assert results(tmp_path) == expected
    assert "6 done before" in facemill(*CHAINS[chain], *KEEP, stdin=files).stderr
    assert results(tmp_path) == expected


@pytest.mark.parametrize("chain", CHAINS)
def test_a_mended_input_is_retried_in_its_place(facemill, tmp_path, chain):
    files = photos(tmp_path, *(f"{i}.jpg" for i in range(6)))
    expected = unbroken(facemill, *CHAINS[chain], *files)
    for broken in (0, 3):
        (tmp_path / files[broken]).write_bytes(b"")
    for mended in (3, 0):
        facemill(*CHAINS[chain], *files, *KEEP, status=1)
        (tmp_path / files[mended]).write_bytes(picture(mended))
    facemill(*CHAINS[chain], *files, *KEEP)
    assert results(tmp_path) == expected


def test_a_file_that_was_never_ours_stays_refused(facemill, tmp_path):
    photos(tmp_path, "a.jpg", "job/small/a.jpg")
    for _ in range(2):
        facemill(*CHAINS["files"], "a.jpg", *KEEP, status=1)
    assert (tmp_path / "job/small/a.jpg").read_bytes() == picture(1)


def test_other_inputs_steps_or_records_are_refused(facemill, tmp_path):
    files = photos(tmp_path, "in/a.jpg", "in/b.jpg", "c.jpg")
    chain = (*CHAINS["all"], *KEEP)
    facemill(*chain, stdin=files[:2])
    before = tree(tmp_path / "job")
    for arguments, lines, cause in [
        (["in"], [], "other inputs"),
        ([], files[::2], "number 2 was in/b.jpg"),
        ([], files[:1], "fewer"),
        (["--mean", "0.5"], files[:2], "other steps"),
        (["--no-face", "copy"], files[:2], "other steps"),
    ]:
        assert cause in facemill(*chain, *arguments, stdin=lines, status=2).stderr
        assert tree(tmp_path / "job") == before
    (tmp_path / "job/records").write_bytes(before["records"].replace(b"32", b"33"))
    assert "line 1 of job/records has been changed" in facemill(*chain, stdin=files[:2], status=2).stderr


def test_a_folder_that_has_grown_is_refused(facemill, tmp_path):
    photos(tmp_path, "in/a.jpg")
    facemill(*CHAINS["files"], "in", *KEEP)
    photos(tmp_path, "in/z.jpg")
    assert "more of them" in facemill(*CHAINS["files"], "in", *KEEP, status=2).stderr


def test_another_default_detector_is_refused(facemill, tmp_path, models):
    models("yunet")
    photos(tmp_path, "a.jpg")
    facemill("detect", "a.jpg", *KEEP)
    (tmp_path / BLAZEFACE).symlink_to(models(BLAZEFACE))
    bare = {"FACEMILL_MODELS": tmp_path, "XDG_CACHE_HOME": tmp_path}
    said = facemill("detect", "a.jpg", *KEEP, env=bare, status=2).stderr
    assert re.search("other models: .*yunet, where this one has blazeface", said)


def test_a_run_goes_on_with_the_models_that_it_began_with(facemill, tmp_path, models):
    models("yunet")
    files = photos(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / BLAZEFACE).symlink_to(models(BLAZEFACE))
    facemill("detect", *KEEP, stdin=files[:1], env={"FACEMILL_MODELS": tmp_path, "XDG_CACHE_HOME": tmp_path})
    assert "\nm blazeface\n" in (tmp_path / "job/records.resume").read_text()
    assert "did not have" in facemill("detect", *KEEP, stdin=files).stderr
    assert (tmp_path / "job/records").read_text().count('"detector":"blazeface"') == 2


def test_two_runs_cannot_share_their_records(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    command = facemill.command(*CHAINS["files"], *KEEP, "--quiet")
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE):
        wait_for((tmp_path / "job/records").exists)
        assert "another run" in facemill(*CHAINS["files"], *KEEP, status=2).stderr


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("seed", range(12))
def test_after_a_power_cut_that_took_any_ends_of_any_files(facemill, tmp_path, chain, seed):
    rng = random.Random(seed)
    photos(tmp_path, *(f"in/{i}.jpg" for i in range(12)))
    expected = unbroken(facemill, *CHAINS[chain], "in")
    facemill(*CHAINS[chain], "in", *KEEP)
    for name, contents in sorted(tree(tmp_path / "job").items()):
        # The journal's head is synced before any work.
        safe = contents.index(b"\nw") + 1 if name.endswith(".resume") else 0
        damage = rng.random()
        if damage < 0.5:
            (tmp_path / "job" / name).write_bytes(
                contents[: rng.choice([safe, rng.randrange(safe, len(contents) - 8)])]
            )
        elif damage < 0.6 and name.startswith("small"):
            (tmp_path / "job" / name).unlink()
    facemill(*CHAINS[chain], "in", *KEEP)
    assert results(tmp_path) == expected


def test_a_retouched_output_stays(facemill, tmp_path):
    files = photos(tmp_path, "a.jpg")
    facemill(*CHAINS["files"], *files, *KEEP)
    (tmp_path / "job/small/a.jpg").write_bytes(picture(7, size=(4, 4)))
    assert "1 done before" in facemill(*CHAINS["files"], *files, *KEEP).stderr
    assert (tmp_path / "job/small/a.jpg").read_bytes() == picture(7, size=(4, 4))


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("bad", ["0", "2", "4"])
def test_a_failed_input_may_be_removed(facemill, tmp_path, chain, bad):
    photos(tmp_path, "in/1.jpg", "in/3.jpg")
    expected = unbroken(facemill, *CHAINS[chain], "in")
    (tmp_path / f"in/{bad}.jpg").write_text("damaged")
    facemill(*CHAINS[chain], "in", *KEEP, status=1)
    (tmp_path / f"in/{bad}.jpg").unlink()
    for _ in range(2):
        assert "2 done before" in facemill(*CHAINS[chain], "in", *KEEP).stderr
        assert results(tmp_path) == expected


def test_an_edited_template_is_refused(facemill, tmp_path):
    photos(tmp_path, "a.jpg")
    chain = ("align", "--template", "t.json", "-o", "job/crops", *KEEP)
    for side, status in ((32, 0), (32, 0), (48, 2)):
        (tmp_path / "t.json").write_text(json.dumps({"size": [side, side], "points": FACE["landmarks"]}))
        result = facemill(*chain, stdin=[{"path": "a.jpg", "faces": [FACE]}], status=status)
    assert "has changed" in result.stderr
