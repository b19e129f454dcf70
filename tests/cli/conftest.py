"""Fixtures for the tests of the command line.

The environment says what to test: FACEMILL_PROGRAM (build/facemill), FACEMILL_TEST_DEVICE (cpu),
FACEMILL_MODELS and FACEMILL_TEST_DATA. With FACEMILL_TAP set, results go to stdout as TAP, for Meson.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CRASHES = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}
WITHOUT_DEVICE = {"models", "devices", "help", "review", "report", "export", "import"}


class Result(subprocess.CompletedProcess):
    """`stdout` is bytes and `stderr` text."""

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def record(self):
        (only,) = self.records
        return only


class Facemill:
    """Runs the program on the device under test, in the test's own folder."""

    def __init__(self, program, device, folder, check_record):
        self.program, self.device, self.folder, self.check_record = program, device, folder, check_record

    def command(self, *arguments):
        words = [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in arguments]
        if words and words[0] not in WITHOUT_DEVICE and words[0][0] != "-" and "--device" not in words:
            words[1:1] = ["--device", self.device]
        return [str(self.program), *words]

    def __call__(self, *arguments, stdin=b"", status=0, cwd=None, env=None, **options):
        """`stdin` is bytes, text, or a list of paths and records. With `status=None` only a crash fails."""
        if isinstance(stdin, list):
            stdin = "".join(f"{json.dumps(item) if isinstance(item, dict) else item}\n" for item in stdin)
        done = subprocess.run(
            self.command(*arguments),
            input=os.fsencode(stdin),
            capture_output=True,
            cwd=cwd or self.folder,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            timeout=900,
            check=False,
            **options,
        )
        result = Result(done.args, done.returncode, done.stdout, done.stderr.decode(errors="replace"))
        assert -result.returncode not in CRASHES, f"{done.args} crashed\n{result.stderr}"
        assert status in (None, result.returncode), f"{done.args}\n{result.stderr}\n{done.stdout[:2000]}"
        if result.stdout.startswith(b'{"v":') and b'"status":' in result.stdout:
            for record in result.records[:20]:
                self.check_record(record)
        return result


@pytest.fixture(scope="session")
def program() -> Path:
    path = Path(os.environ.get("FACEMILL_PROGRAM", ROOT / "build/facemill")).resolve()
    assert path.is_file(), f"{path} has not been built"
    return path


@pytest.fixture(scope="session")
def device() -> str:
    return os.environ.get("FACEMILL_TEST_DEVICE", "cpu")


@pytest.fixture(scope="session")
def check_record() -> Callable:
    """Validates a record against the published schema. Without jsonschema, test_docs.py reports a skip."""
    try:
        import jsonschema
    except ImportError:
        return lambda record: None
    return jsonschema.Draft7Validator(json.loads((ROOT / "docs/record.schema.json").read_text())).validate


@pytest.fixture
def facemill(program, device, tmp_path, check_record) -> Facemill:
    return Facemill(program, device, tmp_path, check_record)


@pytest.fixture(scope="session")
def session_facemill(program, device, tmp_path_factory, check_record) -> Facemill:
    """For fixtures that several tests share."""
    return Facemill(program, device, tmp_path_factory.mktemp("session"), check_record)


@pytest.fixture(scope="session")
def gpu(program) -> None:
    if b"cuda:0" not in subprocess.run([program, "devices"], capture_output=True, check=True).stdout:
        pytest.skip("no GPU")


@pytest.fixture(scope="session")
def root() -> Path:
    return ROOT


@pytest.fixture(scope="session")
def samples() -> Path:
    return ROOT / "samples"


@pytest.fixture(scope="session")
def data() -> Path:
    folder = os.environ.get("FACEMILL_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FACEMILL_TEST_DATA names no folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def models() -> Callable:
    """models("x.onnx") is the path of those weights; it skips the test if they are not installed.

    "yunet" stands for the weights from either of its sources.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "facemill"
    folders = [Path(name) for name in os.environ.get("FACEMILL_MODELS", "").split(":") if name] + [cache]

    def find(file):
        files = ["face_detection_yunet_2023mar.onnx", "yunet_yuface.bin"] if file == "yunet" else [file]
        paths = [folder / name for name in files for folder in folders if (folder / name).is_file()]
        return paths[0] if paths else pytest.skip(f"{file} is not installed")

    return find


@pytest.fixture(scope="session")
def score(data) -> Callable:
    """score("detect", data / "detect", stdin=records) is the scorer's result."""
    scorer = data.parent / "score"
    if not scorer.is_file():
        pytest.skip("there is no scorer beside FACEMILL_TEST_DATA")

    def run(*arguments, stdin=b""):
        done = subprocess.run(
            [sys.executable, scorer, *arguments], input=os.fsencode(stdin), stdout=subprocess.PIPE, check=True
        )
        return json.loads(done.stdout)

    return run


class Tap:
    """One line a test case on stdout, with pytest's own report on stderr."""

    def __init__(self, out):
        self.out, self.count = out, 0

    def line(self, report):
        self.count += 1
        name = report.nodeid.replace("#", " ")
        skip = f" # SKIP {' '.join(report.longrepr[2].split())}" if isinstance(report.longrepr, tuple) else ""
        print(f"{'not ok' if report.failed else 'ok'} {self.count} - {name}{skip}", file=self.out, flush=True)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.line(report)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.line(report)

    def pytest_sessionfinish(self):
        print(f"1..{self.count}", file=self.out, flush=True)


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if os.environ.get("FACEMILL_TAP"):
        config.pluginmanager.register(Tap(os.fdopen(os.dup(sys.stdout.fileno()), "w")))
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
