"""Every example in the manual runs, and gives the result that its page shows."""

import re

import psycopg
import pytest

import manual
from cluster import REPO

PAGES = [*REPO.glob("README.md"), *sorted(REPO.glob("docs/**/*.md"))]
for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@for_each_page
def test_examples(server, page):
    manual.run_page(server, page)


@for_each_page
def test_links_and_named_tests_exist(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    paths = [page.parent / link for link in links]
    paths += [REPO / test for test in manual.find_referenced_tests(page)]
    assert [path for path in paths if not path.exists()] == []


@for_each_page
def test_linked_headings_exist(page):
    for link, anchor in re.findall(r"\]\(([^)#:]*)#([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (link or page.name)).read_text(), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-")
                          for each in headings], link


@pytest.mark.parametrize("block", [
    "SELECT 1; --> 2",
    "SELECT generate_series(1, 2); --> 1",
    "SELECT 1; --> ERROR: ...",
    "SELECT 1 / 0;",
    "SELECT 1 / 0; --> ERROR: out of range",
    "SELECT 1",
])
def test_a_wrong_example_fails(server, tmp_path, block):
    page = tmp_path / "page.md"
    page.write_text(f"```sql\n{block}\n```\n")
    with pytest.raises((AssertionError, psycopg.Error)):
        manual.run_page(server, page)
