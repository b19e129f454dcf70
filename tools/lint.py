#!/usr/bin/env python3
"""Runs the formatters and linters on the files given, or on all. `./dev lint` installs them first."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build")
# Parsing these takes most of clang-tidy's time, so they are parsed once.
COMMON_HEADERS = """algorithm array atomic chrono cmath condition_variable cstring filesystem fmt/format.h
    functional map memory mutex numeric optional random set span sstream string thread unordered_map variant
    vector"""
LANGUAGE_FLAGS = ["-std=c++20", "-pthread", "-D_FILE_OFFSET_BITS=64", "-Wno-everything"]

Command = list[str]


def run(command: Command) -> bool:
    """Prints a command's output only if it fails."""
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or f"{command[0]} failed\n", end="", flush=True)
    return result.returncode == 0


def project_files(paths: list[str]) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    return [name for name in subprocess.check_output(listing, text=True).split("\0") if Path(name).is_file()]


def is_shell_script(name: str) -> bool:
    with Path(name).open("rb") as file:
        return name.endswith(".sh") or file.readline(80).rstrip().endswith((b"/sh", b"bash"))


def precompile_common_headers(llvm_version: str) -> Path:
    header = (BUILD / "lint.h").resolve()
    header.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS.split()))
    compiled = header.with_suffix(".pch")
    options = [*LANGUAGE_FLAGS, "-fpch-instantiate-templates", "-x", "c++-header"]
    subprocess.run([f"clang++-{llvm_version}", *options, header, "-o", compiled], check=True)
    return compiled


def preprocessor_flags(command: str) -> Command:
    """The include folders and macros of a compile command, which runs in the build folder."""
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word.startswith("-D"):
            flags.append(word)
        for option in ("-I", "-isystem"):
            if word.startswith(option):
                flags += [option, str((BUILD / (word.removeprefix(option) or next(words))).resolve())]
    return flags


def members_of(source: Path) -> list[str]:
    """The files that compiling `source` covers: those that it includes if it is a unit, or else itself."""
    is_unit = re.search(r"-unity\d+$", source.stem)
    paths = re.findall(r"#include ?<(.*)>", source.read_text()) if is_unit else [str(source)]
    return [name for name in map(os.path.relpath, paths) if not Path(name).is_relative_to(BUILD)]


def may_have_unused_using(name: str) -> bool:
    """Whether a name that the file brings in with `using` never stands unqualified in its code."""
    code = re.sub(r'//.*|"(?:\\.|[^"\\\n])*"', "", Path(name).read_text())
    declarations = re.findall(r"\busing \w*::[\w:, ]+;", code)
    names = re.findall(r"(\w+)[,;]", "".join(declarations))
    return any(not re.search(rf"(?<!::)\b{name}\b", code) for name in names)


def clang_tidy_commands(files: list[str], llvm_version: str) -> list[Command]:
    """They cover those of the files that this configuration compiles, in the build's units where they can."""
    jobs = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = BUILD / entry["file"]
        if source.suffix != ".cpp":
            continue
        flags = ["--", *preprocessor_flags(entry["command"])]
        members = members_of(source)
        alone = [name for name in members if name in files]
        if len(alone) == len(members) > 1:
            jobs.append(["--checks=-bugprone-suspicious-include", str(source), *flags])
            # misc-unused-using-decls looks only at the main file, so it finds nothing in a unit.
            alone = list(filter(may_have_unused_using, members))
        jobs += [[name, *flags] for name in alone]
    if not jobs:
        return []
    common = [*LANGUAGE_FLAGS, "-include-pch", str(precompile_common_headers(llvm_version))]
    return [[f"clang-tidy-{llvm_version}", "--quiet", *job, *common] for job in jobs]


def other_commands(files: list[str]) -> list[Command]:
    python = [name for name in files if name.endswith(".py")]
    scripts = [name for name in files if name.endswith(".js")]
    tools = [
        (
            ["clang-format", "--dry-run", "--Werror"],
            [n for n in files if n.endswith((".h", ".cpp", ".cu", ".cuh"))],
        ),
        (["shellcheck", "--external-sources"], [name for name in files if is_shell_script(name)]),
        (["ruff", "check", "--output-format=concise"], python),
        (["deno", "lint", "--quiet"], scripts),
        (["deno", "fmt", "--quiet", "--check", "--line-width=110"], scripts),
        (["tsc", "--project"], sorted({str(Path(name).parent) for name in scripts})),
        (["ruff", "format", "--diff"], python),
        (["mypy", "--strict"], [name for name in python if not name.startswith("tests/")]),
    ]
    return [[*tool, *names] for tool, names in tools if names]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm-version", required=True)
    parser.add_argument("paths", nargs="*", help="files or folders")
    arguments = parser.parse_args()
    files = project_files(arguments.paths)
    checks = clang_tidy_commands(files, arguments.llvm_version) + other_commands(files)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(run, checks)).count(False)
    print(f"lint: {len(files)} files, {failures} of {len(checks)} checks failed")
    return 1 if failures or not files else 0


if __name__ == "__main__":
    sys.exit(main())
