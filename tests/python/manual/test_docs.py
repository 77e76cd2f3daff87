"""The manual's length, links and coverage. `make docs` also checks the links into references."""

import re

import pytest

import edgert
from reading import ROOT, blocks

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def words(*pages):
    """As `wc -w` counts them: with code and the bars of tables."""
    return sum(len(page.read_text().split()) for page in pages)


def test_the_manual_is_short():
    assert words(*MANUAL) <= 14_000
    assert words(ROOT / "README.md", ROOT / "docs/tutorial.md") <= 2_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert (
            not anchor or target.name in ("python.md", "commands.md") or anchor in anchors(target)
        )


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(([^)#]*\.md)", (ROOT / "README.md").read_text()))
    assert listed | {"README.md"} == {str(page.relative_to(ROOT)) for page in PAGES}


def test_the_pages_that_the_source_cites_exist():
    sources = [*ROOT.glob("python/**/*.py*"), *ROOT.glob("cpp/**/*.[ch]*")]
    text = b"".join(path.read_bytes() for path in sources if path.suffix != ".pyc")
    cited = {name.decode() for name in re.findall(rb"docs/[\w-]+\.md", text)}
    assert cited and [name for name in cited if not (ROOT / name).exists()] == []


def test_the_reference_has_the_functions_that_load_on_use():
    shown = set(re.findall(r"^::: edgert\.(\w+)", (ROOT / "docs/python.md").read_text(), re.M))
    assert set(dir(edgert)) & set(edgert._TOOLKIT) <= shown


def test_every_block_is_of_a_kind_that_is_tested():
    kinds = {language for page in MANUAL for language, _ in blocks(page)}
    assert kinds <= {"sh", "python", "c", "cpp", "cmake", "json", "toml", "text"}
