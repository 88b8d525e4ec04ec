"""A real `zm ui`."""

import re
import subprocess
from contextlib import contextmanager

import httpx


@contextmanager
def running_viewer(machine):
    """Gives a function from a page's path to its link."""
    command = [*machine.command, "ui", "--no-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=machine.env, cwd=machine.project, **pipes) as process:
        try:
            origin, _, token = process.stdout.readline().strip().partition("/?")
            assert token, process.stderr.read()
            yield lambda path="": f"{origin}/{path}{'&' if '?' in path else '?'}{token}"
        finally:
            process.terminate()
        assert "Traceback" not in (errors := process.stderr.read()), errors


def press(page, key):
    """One that loads another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def listed(page):
    return page.locator(".list > li > div > a.said").all_inner_texts()


def click(page, locator):
    """One that loads another page."""
    with page.expect_navigation():
        locator.click()


def form_for(link, memory_id):
    """Returns the hidden fields that the memory's page now puts in its forms."""
    html = httpx.get(link(f"memory?id={memory_id}"), trust_env=False, timeout=60).text
    return dict(re.findall(r'name="(id|seen|page_mark)" value="([\w.]+)"', html))
