"""Help, wrong usage, the man page and completions."""

import os
import pty
import re
import shlex
import shutil
import subprocess

import pytest
from batches import photos
from clips import stage, write_clip


def topics(facemill):
    listed = facemill("--help").text.split("Steps:")[1].split("Examples:")[0]
    found = re.findall(r"^  (\w+)", listed, re.MULTILINE)
    assert {"detect", "devices"} <= set(found)
    return found


def test_every_option_is_in_the_help_the_man_page_and_the_completions(facemill):
    assert facemill("--version").text.startswith("facemill 0.")
    pages = [facemill("--generate", kind).text.replace("\\-", "-") for kind in ("man", "bash", "zsh")]
    pages.append(facemill("--generate", "fish").text.replace("-l ", "--"))
    for topic in topics(facemill):
        text = facemill(topic, "--help-all").text
        assert "\nExamples:\n" in text
        for option in re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE):
            assert all(option in page for page in pages), option


def test_help_is_short_and_leads_to_the_rest(facemill):
    for topic in topics(facemill):
        short, whole = (facemill(topic, option).text for option in ("--help", "--help-all"))
        assert short.count("\n") < 50 or topic == "train", topic
        assert short == whole or "--help-all" in short
        assert all(option in whole for option in re.findall(r"--[\w-]+", short.replace("--help-all", "")))


def on_a_terminal(facemill, *words):
    screen, terminal = pty.openpty()
    done = subprocess.run(
        facemill.command(*words),
        cwd=facemill.folder,
        stdout=terminal,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    os.write(terminal, b"end\n")
    shown = b""
    while not shown.endswith(b"end\r\n"):
        shown += os.read(screen, 4096)
    return shown.decode().splitlines()[:-1], done.stderr


def test_a_terminal_gets_a_short_line_for_each_input(facemill, tmp_path):
    photos(tmp_path, "a.jpg", "b\x1b[2J.jpg")
    lines, said = on_a_terminal(
        facemill, "resize", "--size", "8", "a.jpg", "b\x1b[2J.jpg", "c.jpg", "-o", "out"
    )
    assert lines[:2] == ["a.jpg: wrote out/a.jpg", "b\\x1b[2J.jpg: wrote out/b\\x1b[2J.jpg"]
    assert lines[2].startswith("error: c.jpg") and "3 inputs" in said
    (line,), _ = on_a_terminal(facemill, "resize", "--size", "8", "a.jpg", "-o", "again", "--records", "-")
    assert line.startswith('{"v":1,')


def test_a_short_clip_gives_a_terminal_only_its_summary(facemill, models, tmp_path):
    models("yunet")
    write_clip(tmp_path / "a.mp4", [stage([])] * 10)
    lines, said = on_a_terminal(facemill, "redact", "a.mp4", "-o", "b.mp4", "--device", "auto")
    assert lines == [] and "10 frames" in said and "no GPU" not in said


def test_the_examples_of_steps_are_right_usage(facemill, tmp_path):
    """Where none of their inputs exist, they may fail, but not as wrong usage."""
    steps = topics(facemill)[: topics(facemill).index("draw") + 1]
    for step in steps:
        section = facemill(step, "--help").text.split("Examples:")[1]
        examples = re.findall(r"\bfacemill (\w[^|<>\n]*)", section)
        assert examples, step
        for example in examples:
            result = facemill(*shlex.split(example), "--existing", "replace", status=None)
            lacks_input = "no input" in result.stderr or "No such file" in result.stderr
            lacks_model = "models fetch" in result.stderr
            allowed = {0: True, 1: True, 2: lacks_input, 3: lacks_input or lacks_model}
            assert allowed.get(result.returncode), f"{example}: {result.returncode}\n{result.stderr}"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("aling x", "did you mean align?"),
        ("align --templat ffhq", "did you mean --template?"),
        ("align -size 5", "did you mean --size?"),
        ("detect --mean 0", "put it after '+ normalize'"),
        ("align x", "align needs -o"),
        ("align -o", "-o needs a value"),
        ("align --size --quiet -o x", "--size needs a value"),
        ("resize -o x", "--size WxH|N is needed"),
        ("resize --size 0 -o x", "not '0'"),
        ("resize --size 8 --fit squash -o x", "contain|cover|pad|stretch"),
        ("detect --quiet=1", "takes no value"),
        ("detect +", "a step must follow"),
        ("detect + models", "not a step"),
        ("detect -o faces.jsonl", "--records"),
        ("align faces.jsonl -o x", "< faces.jsonl"),
        ("align -o {name}.jpg", "the fields are"),
        ("align -o x.heic", "read but not written"),
        ("align -o x.npy", "normalize"),
        ("align -o x.png --format jpg", "--format"),
        ("align -o - --records -", "two things"),
        ("align -o x.tar --shard 0/2", "{shard}"),
        ("detect --records r --shard 0/2", "{shard}"),
        ("detect --shard 2/2", "0 to N - 1"),
        ("detect --resume", "--records"),
        ("detect --device gpu", "cuda:all"),
        ("normalize + detect", "no step can follow"),
    ],
)
def test_wrong_usage_says_what_to_do(facemill, tmp_path, line, hint):
    result = facemill(*line.split(), status=2)
    assert hint in result.stderr
    assert (result.stdout, list(tmp_path.iterdir())) == (b"", [])


def test_run_options_and_inputs_may_stand_anywhere(facemill, tmp_path):
    photos(tmp_path, "-a.jpg", "+")
    result = facemill(
        "resize", "--size=8", "--", "-a.jpg", "+", "resize", "--size", "4", "-o", "out", "-q", "--", "+"
    )
    assert ([record["name"] for record in result.records], result.stderr) == (["-a.jpg", "+"], "")


def test_a_missing_gpu_is_never_made_up_for(facemill, samples):
    assert facemill("devices").text.startswith("cpu ")
    result = facemill("detect", samples, "--device", "cuda:99", status=3)
    assert result.stdout == b""
    assert re.search("cuda|gpu", result.stderr, re.IGNORECASE), "a missing model has status 3 too"


COMPLETE = {
    "bash": "source ./script; COMP_WORDS=({0}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
    '_facemill; echo "${{COMPREPLY[@]}}"',
    "zsh": "compadd() {{ print -- ${{(M)@:#$words[-1]*}} }}; _files() {{ }}; "
    "words=({0}); CURRENT=$#words; source ./script",
    "fish": "source ./script; complete -C '{0}' | cut -f1",
}


@pytest.mark.parametrize("shell", COMPLETE)
def test_completions_follow_the_chain(facemill, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "script").write_bytes(facemill("--generate", shell).stdout)
    for typed, offered in {
        "ali": "align",
        "align x + norm": "normalize",
        "align x + normalize --lay": "--layout",
        "resize --fit st": "stretch",
        "models fe": "fetch",
    }.items():
        script = COMPLETE[shell].format(f"facemill {typed}")
        done = subprocess.run(
            [shell, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.stdout.split() == [offered], done.stderr
