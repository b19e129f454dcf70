"""Help, wrong usage, the man page and completions."""


def test_version(facemill):
    assert facemill("--version").text.startswith("facemill 0.")
