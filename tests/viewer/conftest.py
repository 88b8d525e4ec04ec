import pytest
from playwright.sync_api import expect

from support.browser import browser_page

expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    """Fails on a script error, a breach of the page's policy, or a request to anywhere else."""
    with browser_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
        assert faults == []
