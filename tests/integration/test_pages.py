"""The report and the live page in a real browser, and the HTTP API."""

import json
import os
import shutil
import threading
import urllib.request
from contextlib import contextmanager
from urllib.error import HTTPError

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from driving import PROGRAM, STREAM_ROWS, Feed, cli, json_lines, started, wait_for, write_json_lines
from textshoal import TextshoalError
from textshoal.web.app import create_app
from textshoal.web.follower import Follower
from textshoal_core.settings import SparkSettings
from textshoal_core.store.layout import Store
from textshoal_streaming.broker import free_port

MARKUP = "</script><img src=x onerror=alert(1)><b>$name</b>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def streamed(trained, broker, tmp_path_factory):
    store, feed = (
        shutil.copytree(trained, tmp_path_factory.mktemp("pages") / "store"),
        Feed.create(broker),
    )
    feed.send([*STREAM_ROWS, {"text": "zebra <svg onload=alert(1)> quasar nebula"}, b"{"])
    feed.drain(store)
    cli("rename", 0, MARKUP, "--store", store)
    return store


@pytest.fixture
def page():
    program = os.environ.get("TEXTSHOAL_TEST_BROWSER") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not program:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=program).new_page(), []
        page.on("pageerror", faults.append)
        page.on(
            "dialog", lambda d: d.accept() if d.type == "confirm" else faults.append(d.dismiss())
        )
        yield page
    assert faults == []


@contextmanager
def serving(store, token=None):
    """In this process, so that edits use the tests' Spark session."""
    follower, stop, port = Follower(Store.open(str(store))), threading.Event(), free_port()
    app = create_app(follower, token, SparkSettings())
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, ws="none"))
    threads = [
        threading.Thread(target=server.run),
        threading.Thread(target=follower.follow, args=[stop]),
    ]
    for thread in threads:
        thread.start()
    wait_for(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        stop.set()
        for thread in threads:
            thread.join()


def ask(url, body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json"} | {
        k.replace("_", "-"): v for k, v in headers.items()
    }
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as response:
            return response.status, json.load(response)
    except HTTPError as error:
        return error.code, json.load(error)


def test_the_report_works_offline_and_shows_markup_as_text(streamed, page, tmp_path):
    cli("report", "--store", streamed, "--output", tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())

    expect(page.locator("#new")).to_contain_text("battery")
    expect(page.locator("#clusters tr[data-id='0'] .name")).to_have_text(MARKUP)
    expect(page.locator("#rejects")).to_contain_text("invalid_json")
    assert page.locator("img, b").count() == 0
    assert requests == [(tmp_path / "report.html").as_uri()]
    page.locator("#map circle").last.hover(force=True)
    assert len(page.locator("#tip").inner_text()) > 20
    page.fill("#search", "PASSWORD")
    assert 1 <= page.locator("#clusters tr[data-id]").count() < 4


def test_the_live_page_asks_for_the_token_then_assigns_renames_and_merges(streamed, page, tmp_path):
    store = shutil.copytree(streamed, tmp_path / "store")
    with serving(store, token="sesame") as url:
        page.goto(url)
        page.fill("#token", "sesame")
        page.press("#token", "Enter")
        page.fill("#typed", "The battery is smoking and very hot")
        page.press("#typed", "Enter")
        expect(page.locator("#verdict")).to_contain_text("battery")
        page.locator("tr[data-id='1']").get_by_text("rename", exact=True).click()
        page.get_by_label("New name").fill("<i>Mine</i>")
        page.get_by_text("Save", exact=True).click()
        expect(page.locator("tr[data-id='1'] .name")).to_have_text("<i>Mine</i>")
        for cluster_id in (1, 2):
            page.get_by_label(f"Tick cluster {cluster_id}").check()
        page.click("#merge")
        expect(page.locator("tr[data-id='2']")).to_have_count(0)
        expect(page.locator("#map circle").first).to_be_visible()
        assert ask(f"{url}/clusters/2", Authorization="Bearer sesame")[1]["merged_into"] == 1
        assert ask(f"{url}/clusters", Authorization="Bearer wrong")[0] == 401


def test_serve_starts_no_jvm_follows_the_stream_and_agrees_with_it(store, feed, tmp_path):
    port, rows = free_port(), STREAM_ROWS[-30:]
    url, log = f"http://127.0.0.1:{port}", tmp_path / "serve.log"
    with started(log, *PROGRAM, "serve", "--store", store, "--port", port) as server:
        wait_for(lambda: "The page is at" in log.read_text())
        assert len(ask(f"{url}/clusters")[1]) == 6
        feed.send(STREAM_ROWS)
        feed.drain(store)
        wait_for(lambda: len(ask(f"{url}/clusters")[1]) == 8)
        answer = ask(f"{url}/assign", {"texts": [row["text"] for row in rows]})[1]["assignments"]
        assert ask(f"{url}/health")[1]["healthy"]
        assert "/assign" in ask(f"{url}/openapi.json")[1]["paths"]
        with urllib.request.urlopen(f"{url}/docs") as reference:
            assert b"POST /assign" in reference.read()
        assert server.children() == []

    expected = json_lines(
        cli("assign", write_json_lines(tmp_path / "in.jsonl", rows), "--store", store)
    )
    assert answer == [{name: row[name] for name in answer[0]} for row in expected]


def test_other_sites_and_bad_requests_are_refused(trained):
    with pytest.raises(TextshoalError, match="TEXTSHOAL_TOKEN"):
        cli("serve", "--store", trained, "--host", "0.0.0.0")
    with serving(trained) as url:
        rename = f"{url}/clusters/0/rename", {"name": "x"}
        assert ask(*rename, Origin="https://other.example")[0] == 403
        assert ask(*rename, Origin="null")[0] == 403
        assert ask(f"{url}/clusters", Host="rebound.example")[0] == 403
        assert ask(f"{url}/clusters", Sec_Fetch_Site="cross-site")[0] == 403
        assert ask(f"{url}/clusters/99") == (404, {"detail": "There is no cluster 99."})
        assert ask(f"{url}/clusters/0/rename", {"name": " "})[0] == 400
        for texts in ("one", [1], ["a"] * 1001, ["\ud800"]):
            assert ask(f"{url}/assign", {"texts": texts})[0] == 422
        assert ask(f"{url}/assign", {"texts": []})[1]["assignments"] == []
        [blank] = ask(f"{url}/assign", {"texts": [None]})[1]["assignments"]
        assert (blank["cluster_id"], blank["is_outlier"]) == (None, True)
