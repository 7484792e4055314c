"""The manual as a site, in a real browser."""

import subprocess
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from browser import chromium

ROOT = Path(__file__).parents[2]


def test_a_search_leads_from_an_error_message_to_its_cure(tmp_path):
    subprocess.run([ROOT / "scripts/manual"], check=True)
    files = partial(SimpleHTTPRequestHandler, directory=ROOT / "build/manual/site")
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server, chromium(tmp_path) as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}/"
        page.call("Page.navigate", url=f"{site}search.html?q=invalid+device+ordinal")
        first = "document.querySelector('#mkdocs-search-results a')?.href"
        deadline = time.monotonic() + 120
        while not (found := page.evaluate(first)) and time.monotonic() < deadline:
            time.sleep(0.1)
        server.shutdown()
        assert found == f"{site}docs/troubleshooting.html#invalid-device-ordinal"
        fetched = [event["request"]["url"] for event in page.events("Network.requestWillBeSent")]
        assert [url for url in fetched if not url.startswith((site, "data:"))] == []
