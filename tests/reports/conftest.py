"""Opening pages in a real Chromium."""

import shutil

import pytest

from pytest_gpuinterop.reports import html

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page, or a run's report. The test fails if it logs an error or asks for anything."""
    trouble, pages = [], []

    def open_page(results, address="", **options):
        path = tmp_path / "report.html"
        text = results if isinstance(results, str) else html.html_report(results)
        path.write_text(text, encoding="utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
