"""Every example in the manual and the docstrings runs."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import respectra as rs
from respectra.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGE = Path(rs.__file__).parent
EXTRAS = {"cupy", "dask", "distributed", "numba", "torch", "xarray", "zarr"}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_page_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["sample", "photo.jpg"]) == 0
    # A real file, since numba caches beside its source.
    script = tmp_path / f"{page.stem.replace('-', '_')}_examples.py"
    script.write_text("\n".join(examples(page)), "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        # An example that imports colour-science has it change these.
        with np.printoptions():
            importlib.import_module(script.stem)
    except ImportError as error:
        missing = error.name or getattr(error.__cause__, "name", None)
        if missing not in EXTRAS:
            raise
        pytest.skip(f"needs {missing}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(PACKAGE.rglob("*.py")) if ">>> " in path.read_text("utf-8")],
    ids=lambda path: path.stem,
)
def test_docstring_examples_run(path):
    name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    result = doctest.testmod(importlib.import_module(name), extraglobs={"np": np, "rs": rs})
    assert (result.failed, result.attempted > 0) == (0, True)
