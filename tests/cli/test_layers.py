"""Each folder includes only from those that meson.build and docs/architecture.md list before it."""

import re


def folders_in_order(root):
    return re.findall(r"subdir\('(src/\w+|kernels|cli)'\)", (root / "meson.build").read_text())


def test_includes_run_one_way(root):
    order = [folder.removeprefix("src/") for folder in folders_in_order(root)]
    assert {path.name for path in (root / "src").iterdir()} <= set(order)
    backwards = [
        f"{path.relative_to(root)} includes from {included}"
        for place, folder in enumerate(folders_in_order(root))
        for path in (root / folder).glob("*.*")
        for included in re.findall(r'#include "(\w+)/', path.read_text())
        if order.index(included) > place
    ]
    assert backwards == []


def test_the_manual_lists_the_folders_in_that_order(root):
    page = (root / "docs/architecture.md").read_text()
    assert re.findall(r"^\| `(src/\w+|kernels|cli)` \|", page, re.MULTILINE) == folders_in_order(root)
