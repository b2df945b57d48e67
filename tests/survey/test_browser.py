"""A whole survey in a real browser, at a phone's width, by keyboard alone."""

import csv

from playwright.sync_api import expect

from melodyfw_survey import api

COMMENT = '=1+1 <img src=x onerror="window.hacked=1"></textarea> “é”\nand, more'


def test_a_listener_reloads_resumes_and_is_heard(run, serve, browser):
    survey = api.create(run, count=2, seed=1, tempo=400)
    process, port = serve(survey)
    page, outside = browser.new_page(viewport={"width": 340, "height": 700}), []
    page.on(
        "request",
        lambda one: (
            one.url.startswith((f"http://127.0.0.1:{port}/", "data:")) or outside.append(one.url)
        ),
    )
    page.on("pageerror", lambda error: outside.append(error))

    def press(*keys):
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        for key in keys:
            page.keyboard.press(key)

    def reach(number):
        expect(page.locator(".place:visible")).to_contain_text(f"Page {number} of 6")
        page.wait_for_load_state()
        assert page.evaluate("scrollY") == 0

    page.goto(f"http://127.0.0.1:{port}/")
    press("Tab", "Enter")
    reach(1)
    press("Tab", "ArrowDown", "Enter")
    for number in range(2, 6):
        reach(number)
        expect(page.get_by_role("radio").first).to_be_disabled()
        expect(page.get_by_role("button", name="Play")).to_be_focused()
        press("Enter")
        expect(page.get_by_role("radio").first).to_be_enabled()
        expect(page.get_by_role("button", name="Play")).to_be_focused()  # so Space ticks nothing
        press("Tab")
        press(*["ArrowRight"] * (number - 1), "Tab", "Space", "Tab", "ArrowRight", "Tab", "Space")
        if number == 3:  # what was ticked outlasts a reload
            with page.expect_response(lambda one: (one.request.post_data or "").endswith("=5")):
                press("ArrowLeft")
            with page.expect_response(lambda one: (one.request.post_data or "").endswith("=1")):
                press("ArrowRight")
            page.reload()
            expect(page.locator(":checked")).to_have_count(4)
            page.get_by_role("button", name="Next").focus()
        if number == 4:  # and a server that is away for a while
            process.kill()
            press("Enter")
            expect(page.locator("form[action=answer] [role=alert]")).to_contain_text(
                "not saved yet"
            )
            serve(survey, port)
        press("Enter")
    reach(6)
    page.get_by_label("Group B").check()
    with page.expect_response(lambda response: "hacked" in (response.request.post_data or "")):
        page.get_by_role("textbox").fill(COMMENT)
    page.reload()
    expect(page.get_by_role("textbox")).to_have_value(COMMENT)
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_role("heading")).to_have_text("Thank you")
    assert outside == []

    results = api.analyse(survey)
    with (results.folder / "answers.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    ratings = [value for number in "2345" for value in (number, "1", "2", "1")]
    assert [row["value"] for row in rows[:-2]] == ["Beginner", *ratings]
    assert rows[-2]["chosen"] not in ("", rows[1]["generator"])  # B was the second group heard
    assert rows[-1]["value"] == f"'{COMMENT}"
    medians = {r.melody: r.median for r in results.findings.ratings if r.question == "coherence"}
    assert medians == {row["melody"]: int(row["value"]) for row in rows[1:-2:4]}
    page.goto(results.report.as_uri())
    assert COMMENT in page.locator(".added").text_content()
    assert page.evaluate("window.hacked") is None
