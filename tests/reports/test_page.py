"""The HTML report, in a real browser with no network."""

import csv

import pytest
from attrs import evolve
from playwright.sync_api import expect

import melodyfw

TITLES = ["<script>window.hacked = 1</script>'\"", "=1+1"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    tunes = [evolve(tune, name=TITLES[n % 2]) for n, tune in enumerate(melodyfw.read("folk"))]
    melodyfw.convert(tunes, folder / "tunes.json")
    generators = ["my_chain=markov2", "hmm-gp", "modal-tree"]
    return melodyfw.run(
        generator=generators,
        corpus=folder / "tunes.json",
        count=12,
        seed=1,
        report="html",
        out=folder / "run",
    )


@pytest.fixture
def page(run, browser):
    page = browser.new_page(offline=True)
    trouble, address = [], (run.folder / "report.html").as_uri()
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "request", lambda one: one.url.startswith((address, "data:")) or trouble.append(one.url)
    )
    page.goto(address)
    yield page
    assert trouble == []


def test_play_moves_the_cursor_and_all_works_by_keyboard(page):
    card = page.locator(".melody").first
    card.locator("button").focus()
    page.keyboard.press("Enter")
    cursor = card.locator(".cursor")
    expect(cursor).to_be_visible()
    expect(cursor).not_to_have_attribute("style", cursor.get_attribute("style"))
    page.keyboard.press("Enter")
    expect(card.locator("button")).to_have_text("Play")
    for key in ("Tab", "Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(card.locator(".why")).to_contain_text("Note 3,")
    expect(card.locator(".why")).to_contain_text("Chances")


def test_every_note_is_engraved_and_copies_are_marked(page):
    notes = page.evaluate(
        "[...document.querySelectorAll('.melody')].flatMap(c => JSON.parse(c.dataset.notes))"
    )
    assert all(note["heads"] for note in notes)
    assert page.locator(".copied").count() == sum(len(n["heads"]) for n in notes if n["copied"]) > 0
    page.locator(".copied").first.hover()
    expect(page.locator(".why").first).to_contain_text("copied: the intervals of")
    expect(page.get_by_alt_text("hmm-gp best melody fitness")).to_be_visible()
    assert "# The pitch tree" in page.locator("details pre").text_content()


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_titles_stay_text(page, run):
    assert all(title in page.inner_text("body") for title in TITLES)
    assert page.evaluate("window.hacked") is None
    with (run.folder / "copying.csv").open() as file:
        assert {row["source"] for row in csv.DictReader(file)} == {TITLES[0], "'=1+1"}


def test_tables_and_plots_are_exported(run):
    for name in ("tables.tex", "tables.md"):
        assert r"my\_chain vs hmm-gp" in (run.folder / name).read_text("utf-8")
    assert "<svg" in (run.folder / "plots/scorecard.svg").read_text("utf-8")
