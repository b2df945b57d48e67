"""The server, by its forms: what it refuses, what it keeps, and what it gives away."""

import csv
import http.client
import mimetypes
import re
import secrets
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlencode

import pytest

from melodyfw import UserError
from melodyfw_survey import api
from melodyfw_survey.site.app import make_app
from melodyfw_survey.store import Store
from melodyfw_survey.survey import open_survey
from tests.survey.listeners import enrolled, fields, filled


@pytest.fixture
def survey(run):
    return api.create(run, seed=1, tempo=600)


def test_declining_stores_nothing(survey):
    client = make_app(survey).test_client()
    before = (survey.folder / "answers.sqlite").read_bytes()
    for address in ("/", "/declined"):
        assert "Set-Cookie" not in client.get(address).headers
    assert client.post("/answer", data={"page": 1, "q1": 1}).status_code == 403
    assert client.get("/audio/2/1").status_code == 403
    assert (survey.folder / "answers.sqlite").read_bytes() == before


def test_bad_submissions_are_refused(survey, listen):
    client = enrolled(survey)
    first = filled(client.get("/").text)
    another = filled(enrolled(survey).get("/").text)
    early = first | {"page": f"2{first['page'][1:]}"}
    assert client.post("/answer", data=early).headers["Survey-Refusal"] == "refused"
    assert client.get(f"/audio/{early['page']}/1").status_code == 409
    assert client.post("/answer", data=first).status_code == 204
    page = client.get("/").text
    keys = fields(page)
    ratings = filled(page) | dict(zip(keys, [1, 2, 3, 4], strict=True))

    def refusal(changes, headers=None):
        response = client.post("/answer", data=ratings | changes, headers=headers)
        return response.status_code, response.headers.get("Survey-Refusal")

    assert refusal({}) == (400, "not_heard")  # too soon to have heard it
    listen()
    for wrong in (0, 6, -1, 2.5, "", "x", "٣", [1, 2]):
        assert refusal({keys[1]: wrong}) == (400, "unanswered")
    assert refusal({"page": f"2{another['page'][1:]}"}) == (409, "other_listener")
    assert refusal({"q9": 1}) == (409, "questions_changed")
    assert refusal({"heard": "no"}) == (400, "not_heard")
    assert refusal({keys[0]: "1" * 300_000}) == (413, "refused")
    assert refusal({}, {"Sec-Fetch-Site": "cross-site"}) == (403, "refused")
    assert refusal({}) == refusal({}) == (204, None)
    assert refusal({keys[0]: 5}) == (409, "answered_differently")
    values = [answer.value for answer in Store(survey).responses().answers]
    assert values == ["None", 1, 2, 3, 4]


@pytest.mark.parametrize("design", ["paper", "rating", "pairwise", "human", "expert"])
def test_nothing_that_a_listener_gets_names_a_generator_or_another_listener(run, design, listen):
    survey = api.create(run, design=design, count=2, real=True, seed=1)
    for comment in ("The first listener's secret", ""):
        client, got = enrolled(survey), []
        while form := filled((page := client.get("/")).text):
            parts = re.findall(r'(?:src|href)="((?!data:).+?)"', page.text)
            got += [page, *map(client.get, parts)]
            listen()
            texts = dict.fromkeys(re.findall(r'textarea name="(\w+)"', page.text), comment)
            got.append(client.post("/answer", data=form | texts))
        assert {response.status_code for response in got} == {200, 204}
    sounds = [response for response in got if response.mimetype == "audio/wav"]
    assert len({response.data for response in sounds}) == 6
    assert {name for one in sounds for name, _ in one.headers} & {"ETag", "Last-Modified"} == set()
    for response in (*got, page):
        everything = f"{response.request.url} {response.headers}".encode() + response.data
        assert not re.search(rb"(?i)markov|random|real tunes|minuet|secret", everything)
    for private in (
        "survey.json",
        "answers.sqlite",
        "audio/A1.wav",
        "static/../templates/page.html",
    ):
        assert client.get(f"/{private}").status_code == 404


def test_answers_keep_their_meaning(survey):
    client = enrolled(survey)
    client.post("/answer", data=filled(client.get("/").text))
    Path("sheet.csv").write_text("A1 overall,B1 overall\n1,2")
    for pooled in (False, True):
        results = api.analyse(survey, ratings="sheet.csv", with_served=pooled, report=False)
        assert results.listeners == 1 + pooled
    file = survey.folder / "questions.toml"
    file.write_text(file.read_text().replace("holds together", "is coherent"))
    assert api.analyse(survey.folder, report=False).listeners == 1
    file.write_text(file.read_text().replace('"overall"', '"quality"'))
    for use in (make_app, api.analyse):
        with pytest.raises(UserError, match="overall has changed since listeners answered"):
            use(open_survey(survey.folder))


def test_the_script_and_the_styles_keep_their_types_whatever_the_system_says(survey, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda name: ("text/plain", None))
    client = make_app(survey).test_client()
    for name, expected in (("survey.js", "text/javascript"), ("survey.css", "text/css")):
        with client.get(f"/static/{name}") as response:
            assert (response.status_code, response.mimetype) == (200, expected)


SOCKETS_OF_WINDOWS = """
import select

real_select = select.select

def limited_select(*arguments):
    if max(map(len, arguments[:3])) > 512:
        raise ValueError("too many file descriptors in select()")
    return real_select(*arguments)

select.select = limited_select
vars(select).pop("poll", None)
"""


def test_more_connections_than_windows_can_select_wait_their_turn(survey, serve, monkeypatch):
    Path("windows").mkdir()
    Path("windows/sitecustomize.py").write_text(SOCKETS_OF_WINDOWS)
    monkeypatch.setenv("PYTHONPATH", "windows")
    _, port = serve(survey)
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=1)) as last:
        with ExitStack() as crowd:
            for _ in range(600):
                crowd.enter_context(socket.create_connection(("127.0.0.1", port)))
            last.request("GET", "/")
            with pytest.raises(TimeoutError):
                last.sock.recv(1)
        last.sock.settimeout(30)
        assert last.getresponse().status == 200


def test_a_busy_port_is_named(survey, serve, cli):
    _, port = serve(survey)
    assert (
        "Choose another --port" in cli("survey", "serve", "run", "--port", port, fails=True).stderr
    )


def test_a_hundred_listeners_lose_nothing_when_the_server_is_killed(survey, serve):
    process, port = serve(survey)
    acknowledged, midway, cut_off = [], threading.Event(), set()

    def listener(number):
        token, cookie = secrets.token_hex(16), f"listener-{survey.id}="

        def call(address, form=None):
            """Tries again, as a person would."""
            headers = {"Cookie": cookie, "Content-Type": "application/x-www-form-urlencoded"}
            for _ in range(600):
                try:
                    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as line:
                        line.request(
                            "POST" if form else "GET", address, form and urlencode(form), headers
                        )
                        return (response := line.getresponse()).status, response.read()
                except (OSError, http.client.HTTPException):
                    cut_off.add(number)
                    time.sleep(0.1)
            raise TimeoutError

        assert call("/consent", {"token": token})[0] == 204
        cookie += token
        while form := filled(html := call("/")[1].decode()):
            keys = fields(html)
            page = int(form["page"].split("-")[0])
            if 1 < page < 8:
                time.sleep(max(item.seconds for item in survey.items))
                form |= {key: (number + page + n) % 5 + 1 for n, key in enumerate(keys, 1)}
            status, _ = call("/answer", form | ({keys[1]: number} if page == 8 else {}))
            assert status == 204
            acknowledged.append((number, page))
            if len(acknowledged) >= 300:
                midway.set()

    with ThreadPoolExecutor(100) as pool:
        listeners = [pool.submit(listener, number) for number in range(100)]
        assert midway.wait(60)
        process.kill()
        logged = process.communicate()[0]
        serve(survey, port)
        for one in listeners:
            one.result()
    assert cut_off and "127.0.0.1" not in logged
    assert len(acknowledged) == len({*acknowledged}) == 800  # none was asked for again
    results = api.analyse(survey, report=False)
    assert results.listeners == results.finished == 100
    with (results.folder / "answers.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    who = {row["listener"]: int(row["value"]) for row in rows if row["question"] == "comments"}
    ratings = [
        (who[row["listener"]], int(row["page"]), int(row["value"])) for row in rows if row["melody"]
    ]
    assert sorted(ratings) == sorted(
        (number, page, (number + page + n) % 5 + 1)
        for number in range(100)
        for page in range(2, 8)
        for n in (1, 2, 3, 4)
    )
    with closing(sqlite3.connect(survey.folder / "answers.sqlite")) as base:
        assert "127.0.0.1" not in "".join(base.iterdump())
