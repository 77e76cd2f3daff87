"""Lays the site out as the repository is, so that the same relative links work in both."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from edgert import toolkit

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED = (
    *("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "docs/*.md", "docs/*.jpg"),
    *("examples/*.*", "cmake/*.cmake", "cpp/include/**/*.h"),
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    theme = [file for file in files if file.src_dir != config.docs_dir]
    names = [path.relative_to(ROOT) for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))]
    ours = [File(str(name), str(ROOT), config.site_dir, use_directory_urls=False) for name in names]
    return Files([*theme, *ours])


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri == "docs/rules.md":  # A private module's docstring, and none of its names.
        options = "{members: false, show_root_heading: false, show_root_toc_entry: false}"
        return re.sub(r"^::: .*", rf"\g<0>\n    options: {options}\n", markdown, flags=re.MULTILINE)
    # The toolkit's `__all__` is computed, so no reader of source code finds its classes.
    classes = "".join(f"\n::: edgert.toolkit.{name}" for name in toolkit.__all__)
    return markdown.replace("::: edgert.toolkit\n", f"::: edgert.toolkit{classes}\n")
