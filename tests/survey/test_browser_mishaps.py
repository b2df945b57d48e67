"""Shared computers, stale tabs, small screens and other languages, in a real browser."""

import re
import shutil
from pathlib import Path

import pytest
import tomli_w
from playwright.sync_api import expect

from melodyfw_survey import api
from melodyfw_survey.plans import labels_of
from melodyfw_survey.store import Store
from melodyfw_survey.words import ENGLISH
from tests.survey.proxy import https_proxy

PHONE = {"width": 360, "height": 640}
WHO = "Carry on, or start as someone new?"


@pytest.fixture
def survey(run):
    return api.create(run, design="rating", count=1, seed=1, tempo=600)


@pytest.fixture
def phone(browser):
    """One browser, whose tabs share their cookies."""
    context = browser.new_context(viewport=PHONE, ignore_https_errors=True)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context
    context.close()
    assert errors == []


@pytest.fixture
def address(survey, serve):
    return f"http://127.0.0.1:{serve(survey)[1]}/"


def opened(phone, address):
    tab = phone.new_page()
    tab.goto(address)
    return tab


def press(tab, name):
    tab.get_by_role("button", name=name).click()


def shows(tab, heading):
    expect(tab.get_by_role("heading")).to_have_text(heading)


def reaches(tab, number):
    expect(tab.locator("#page .place:visible")).to_contain_text(f"Page {number} of")


def begin(tab, training):
    press(tab, "I agree")
    tab.get_by_label(training).check()
    press(tab, "Next")
    reaches(tab, 2)


def rate(tab, point):
    press(tab, "Play")
    tab.get_by_role("radio").nth(point - 1).check()
    press(tab, "Next")


def stored(survey):
    return [(answer.listener, answer.value) for answer in Store(survey).responses().answers]


def test_pupils_share_a_computer(survey, phone, address):
    tab = opened(phone, address)
    begin(tab, "Beginner")
    tab.reload()
    reaches(tab, 2)  # a reload asks nothing
    tab.close()

    tab = opened(phone, address)
    shows(tab, WHO)
    tab.reload()
    press(tab, "carry on")
    rate(tab, 3)
    reaches(tab, 3)

    tab.goto(address)  # the next pupil opens the link in the same tab
    shows(tab, WHO)
    press(tab, "someone new")
    begin(tab, "Advanced")
    for number in (3, 4):
        rate(tab, 9)
        reaches(tab, number)
    press(tab, "Finish")
    shows(tab, "Thank you")

    tab = opened(phone, address)
    shows(tab, WHO)
    expect(tab.get_by_text("A listener has finished")).to_be_visible()
    press(tab, "someone new")
    begin(tab, "None")
    assert stored(survey) == [(1, "Beginner"), (1, 3), (2, "Advanced"), (2, 9), (2, 9), (3, "None")]


def test_a_tab_left_open_asks_who_is_there(phone, address):
    phone.clock.install()
    tab = opened(phone, address)
    begin(tab, "Beginner")
    phone.clock.fast_forward("04:00")
    reaches(tab, 2)
    phone.clock.fast_forward("02:00")
    shows(tab, WHO)


def test_stale_tabs_tell_the_truth(survey, phone, address):
    declining = opened(phone, address)
    first = opened(phone, address)
    press(first, "I agree")
    reaches(first, 1)
    stale = []
    for _ in range(3):
        stale.append(opened(phone, address))
        press(stale[-1], "carry on")
    first.get_by_label("Beginner").check()
    press(first, "Next")
    reaches(first, 2)

    declining.get_by_role("link", name="No, thank you").click()
    expect(declining.get_by_text("answers given so far are stored")).to_be_visible()

    for tab, button, expected in (
        (stale[0], "Keep the earlier", "Beginner"),
        (stale[1], "Save these", "Advanced"),
    ):
        tab.get_by_label("Advanced").check()
        press(tab, "Next")
        expect(tab.get_by_text("already saved with other answers")).to_be_in_viewport()
        press(tab, button)
        reaches(tab, 2)
        assert stored(survey) == [(1, expected)]

    press(first, "Sharing this device?")
    press(first, "someone new")
    begin(first, "None")
    stale[2].get_by_label("Intermediate").check()
    press(stale[2], "Next")
    expect(stale[2].get_by_text("belongs to an earlier listener")).to_be_visible()
    press(stale[2], "Open the current page")
    shows(stale[2], WHO)
    assert stored(survey) == [(1, "Advanced"), (2, "None")]


def test_a_slow_server_loses_its_reply(survey, phone, address):
    tab = opened(phone, address)
    press(tab, "I agree")
    tab.get_by_label("Beginner").check()
    held = []
    tab.route("**/answer", lambda route: held.append(route), times=1)
    with tab.expect_request("**/answer"):
        press(tab, "Next")
    expect(tab.get_by_text("Saving…")).to_be_in_viewport()
    expect(tab.get_by_role("button", name="Next")).to_be_disabled()
    held[0].fetch()
    held[0].abort()
    expect(tab.get_by_text("not saved yet")).to_be_in_viewport()
    tab.get_by_label("Advanced").check()
    press(tab, "Next")
    press(tab, "Save these")
    reaches(tab, 2)
    assert stored(survey) == [(1, "Advanced")]


def test_a_ten_point_scale_and_its_player_on_a_phone(run, serve, phone):
    survey = api.create(run, design="rating", count=1, seed=1, tempo=60)
    phone.route("**/audio/**", lambda route: route.abort())
    tab = opened(phone, f"http://127.0.0.1:{serve(survey)[1]}/")
    begin(tab, "None")
    boxes = [label.bounding_box() for label in tab.locator(".options label").all()]
    assert len(boxes) == 10
    assert len({box["y"] for box in boxes}) == 1
    widths = [box["width"] for box in boxes]
    assert min(widths) >= 24 and max(widths) - min(widths) < 1
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for end in tab.locator(".ends span").all():
        assert end.bounding_box()["height"] < 30  # one line
    expect(tab.get_by_role("radio", name="10 Excellent")).to_be_visible()

    press(tab, "Play")
    expect(tab.get_by_text("could not be played")).to_be_in_viewport(ratio=1)
    phone.unroute("**/audio/**")
    tab.reload()
    tab.get_by_role("button", name="Play").dblclick(delay=50)
    expect(tab.get_by_role("button", name="Stop")).to_be_visible()
    tab.wait_for_timeout(600)
    assert not tab.locator("audio").evaluate("audio => audio.paused")
    press(tab, "Stop")
    expect(tab.get_by_role("button", name="Play")).to_be_visible()


def in_hebrew_letters(text):
    """A mock translation that keeps the placeholders."""
    letters = {ord("a") + place: ord("א") + place for place in range(26)}
    parts = re.split(r"(\{\w+\})", text.lower())
    return "".join(part if part.startswith("{") else part.translate(letters) for part in parts)


def hebrew_questions():
    words = {key: in_hebrew_letters(text) for key, text in ENGLISH.items()}
    return {
        "language": "he",
        "title": "סקר האזנה",
        "consent": "שורה ראשונה\nשורה שנייה",
        "thanks": "התשובות נשמרו.",
        "question": [
            {"name": "good", "text": "טובה?", "points": 7, "choices": ["בכלל לא", "מאוד"]},
            {"name": "pair", "kind": "pair", "text": "איזו?", "choices": ["זו", "ההיא", "שתיהן"]},
            {"name": "best", "kind": "group", "text": "איזו קבוצה?", "choices": ["אין הבדל"]},
            {"name": "more", "kind": "text", "text": "הערות"},
        ],
        "words": words | {"letters": "א ב", "group": "קבוצה {letter}"},
    }


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_right_to_left_survey_behind_an_https_proxy(run, serve, phone):
    questions = hebrew_questions()
    words = questions["words"]
    Path("hebrew.toml").write_text(tomli_w.dumps(questions), "utf-8")
    survey = api.create(run, questions="hebrew.toml", count=1, seed=1, tempo=600)
    process, port = serve(survey)
    requested = []
    phone.on("request", lambda request: requested.append(request.url))

    def has_no_english():
        assert not re.search("[A-Za-z]", tab.title() + tab.locator("body").inner_text())
        spoken = re.findall(r'"(.*?)"', tab.locator("body").aria_snapshot())
        assert spoken and not re.search("[A-Za-z]", "".join(spoken))
        assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    def hear(number):
        expect(tab.locator("[name=page]")).to_have_value(re.compile(f"^{number}-"))
        for player in tab.locator(".player").all():
            player.get_by_role("button").click()
            expect(player.locator("audio")).to_have_js_property("ended", True)

    with https_proxy(port) as address:
        tab = opened(phone, address)
        expect(tab.locator("html")).to_have_attribute("lang", "he")
        assert "שורה ראשונה\nשורה שנייה" in tab.locator("main").inner_text()
        tab.get_by_role("link").click()
        shows(tab, words["thank_you"])
        has_no_english()
        tab.get_by_role("link").click()
        press(tab, words["agree"])
        for number in (1, 2, 3):
            hear(number)
            press(tab, words["next"])
            expect(tab.get_by_text(words["unanswered"])).to_be_in_viewport()
            has_no_english()
            radios = tab.get_by_role("radio")
            if number == 1:
                assert radios.first.bounding_box()["x"] > radios.last.bounding_box()["x"]
            radios.last.check()
            press(tab, words["next"])
        tab.get_by_label("קבוצה ב").check()
        process.kill()
        press(tab, words["finish"])
        expect(tab.get_by_text(words["unreachable"])).to_be_in_viewport()  # not the proxy's page
        has_no_english()
        serve(survey, port)
        press(tab, words["finish"])
        shows(tab, words["thank_you"])
        has_no_english()
        tab.goto(address)
        shows(tab, words["who"])
        has_no_english()
        assert all(url.startswith((address, "data:")) for url in requested)

    responses = Store(survey).responses()
    second_heard = survey.by_name[responses.answers[1].melody]
    labels = labels_of(survey, responses.pages[1])
    assert labels["ב"] == second_heard.set
    assert labels["ב1"] == second_heard.name
    values = [answer.value for answer in responses.answers]
    assert values == [7, 7, "no difference", survey.groups[second_heard.set]]
