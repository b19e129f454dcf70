"""`meson install` gives a program that needs neither the checkout nor the build folder."""

import shutil
import subprocess

import pytest


def test_installed_program_stands_alone(program, samples, tmp_path):
    if not (program.parent / "build.ninja").exists() or not shutil.which("meson"):
        pytest.skip("the program is not in a Meson build folder")
    stage = tmp_path / "stage"
    subprocess.run(
        ["meson", "install", "-C", program.parent, "--no-rebuild", "--quiet", "--destdir", stage], check=True
    )
    expected = ["man1/facemill.1", "facemill.bash", "_facemill", "facemill.fish", "models/yunet.json"]
    expected.append("docs/own-model.md")
    assert [name for name in expected if not any(path.stat().st_size for path in stage.rglob(name))] == []

    (installed,) = stage.rglob("bin/facemill")
    shutil.copy(samples / "hopper.jpg", tmp_path)
    assert b"facemesh" in subprocess.check_output([installed, "models", "list"], cwd=tmp_path)
    subprocess.run(
        [installed, "resize", "hopper.jpg", "--size", "8", "-o", "small.bmp"], cwd=tmp_path, check=True
    )
    assert (tmp_path / "small.bmp").read_bytes().startswith(b"BM")
