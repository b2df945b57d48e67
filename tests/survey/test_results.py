"""Results as people read them, from answers given through the survey's own pages."""

import csv
import html
import json
import re
import shutil
from pathlib import Path

import pytest

import melodyfw
from melodyfw import UserError
from melodyfw_survey import api
from melodyfw_survey.site.app import make_app
from melodyfw_survey.survey import open_survey
from tests.survey.test_blinding import tune


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """A minute passes whenever the clock is read, so that every melody has been heard."""
    minutes = iter(range(10**9, 2 * 10**9, 60))
    monkeypatch.setattr("time.time", lambda: next(minutes))


def form_of(page):
    """The first answer to every question on a page, with its hidden fields."""
    form = dict(re.findall(r'type="hidden" name="(.+?)" value="(.*?)"', page))
    for name, value in re.findall(r'type="radio" name="(.+?)" value="(.+?)"', page):
        form.setdefault(name, value)
    return form


def consent(survey):
    client = make_app(open_survey(survey)).test_client()
    assert client.post("/consent", data=form_of(client.get("/").text)).status_code == 204
    return client


def take(survey, *comments):
    """Answers every page. Gives the melodies played, known by their sound, and their labels."""
    client = consent(survey)
    by_sound = {survey.audio(item.name).read_bytes(): item for item in survey.items}
    heard = []
    while 'action="answer"' in (page := client.get("/").text):
        boxes = re.findall(r'<textarea[^>]* name="(.+?)"', page)
        for player in re.findall(r"(?s)<button.*?<audio.*?>", page) if not boxes else []:
            item = by_sound[client.get(re.search(r'src="(.+?)"', player)[1]).data]
            label = re.search(r"\b[A-Z]\d\b", player)
            heard.append((label and label[0], f"{item.set}/{item.number}"))
        form = form_of(page) | {"heard": "yes"} | dict(zip(boxes, comments, strict=False))
        assert client.post("/answer", data=form).status_code == 204
    return heard


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def files_with(text, folder):
    return [
        path.name
        for path in folder.rglob("*")
        if path.is_file() and text.encode() in path.read_bytes()
    ]


def test_each_comment_stands_beside_what_its_labels_meant(run, cli):
    survey = api.create(run, seed=1)
    text = "=I liked b2 <b>[bold]best</b>,\nand a tune of group A"
    listeners = [dict(take(survey, text)) for _ in range(2)]
    meant = [f"B2 = {one['B2']}; group A = {one['A1'].split('/')[0]}" for one in listeners]
    assert listeners[0]["B2"].split("/")[0] != listeners[1]["B2"].split("/")[0]

    terminal = cli("survey", "analyse", "run").stdout
    report = (run.folder / "report.html").read_text("utf-8")
    assert "<b>[bold]" not in report and "<b>[bold]best</b>" in terminal
    for number, meaning in enumerate(meant, 1):
        beside = f"Listener {number}: “{text}”\n→ For this listener, {meaning}"
        assert beside in html.unescape(report)
        assert " ".join(beside.split()) in " ".join(terminal.split())

    folder = survey.folder / "results"
    comments = json.loads((folder / "results.json").read_text())["comments"]
    expected = [(text, meaning) for meaning in meant]
    assert [(row["text"], row["meant"]) for row in comments] == expected
    guarded = [(f"'{text}", meaning) for meaning in meant]
    assert [(row["text"], row["meant"]) for row in rows(folder / "comments.csv")] == guarded
    answers = [row for row in rows(folder / "answers.csv") if row["question"] == "comments"]
    assert [(row["value"], row["chosen"]) for row in answers] == guarded
    for comment, labels in zip(comments, listeners, strict=True):
        assert re.findall(r"([AB]\d) = ([\w/]+)", comment["heard"]) == list(labels.items())


@pytest.mark.parametrize(
    ("design", "key"),
    [("rating", "melody 2 (page 3): {1};"), ("pairwise", "pair 2 (page 3): first {2}, second {3}")],
)
def test_the_key_says_which_melody_came_second(run, design, key):
    survey = api.create(run, design=design, count=2, seed=1)
    listeners = [take(survey, "The second was like B2") for _ in range(3)]
    comments = api.analyse(survey, report=False).findings.comments
    for comment, heard in zip(comments, listeners, strict=True):
        assert key.format(*(name for _, name in heard)) in comment.heard
        assert comment.meant == ""  # these pages show no labels


def test_imported_comments_use_the_audios_names_unless_they_were_served(run):
    survey = api.create(run, seed=1)
    take(survey, "B2")
    export = shutil.copy(api.analyse(survey, report=False).folder / "answers.csv", "copy.csv")
    Path("sheet.csv").write_text("A1 overall,comments\n3,Ｂ２が好き\n", "utf-8")
    results = api.analyse(survey, ratings=[export, "sheet.csv"], report=False)
    item = survey.by_name["B2"]
    assert [row.meant for row in results.findings.comments] == [
        "",
        f"B2 = {item.set}/{item.number}",
    ]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("A fine set. A bit long, and a B7 chord", []),
        ("A was better than B", ["A", "B"]),
        ("Gruppe B, vor allem a1", ["B", "A1"]),
        ("group b, not A12", ["B"]),
    ],
)
def test_ordinary_words_are_not_taken_for_labels(run, text, labels):
    survey = api.create(run, count=1, seed=1)
    take(survey, text)
    [comment] = api.analyse(survey, report=False).findings.comments
    assert re.findall(r"(\w+) =", comment.meant) == labels


def test_comments_on_different_questions_are_kept_apart(run):
    survey = api.create(run, design="rating", count=1, seed=1)
    with (survey.folder / "questions.toml").open("a") as file:
        file.write('\n[[question]]\nname = "room"\nkind = "text"\ntext = "Where were you?"\n')
    take(survey, "Lovely", "On a train")
    general, room = api.analyse(survey, report=False).summary.tables[-2:]
    assert (room.title, room.headings) == ("Answers to room", ["Where were you?"])
    assert [len(general.rows), len(room.rows)] == [1, 1]
    assert "Lovely" in general.rows[0][0] and "On a train" in room.rows[0][0]


def test_someone_who_only_consented_is_no_listener(run):
    survey = api.create(run, count=1, seed=1)
    consent(survey)
    with pytest.raises(UserError, match=r"no answers yet \(1 only consented\)"):
        api.analyse(survey)
    take(survey)
    consent(survey)
    results = api.analyse(survey, report=False)
    assert (results.listeners, results.finished, results.only_consented) == (1, 1, 2)
    assert results.summary.notes == [
        "1 listener took part, and 1 finished. 2 more only consented, and answered nothing.",
        *(f"Listeners could tell the sets apart by this alone. {cue}" for cue in survey.cues),
    ]


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("command", ["analyse", "report", "report --report html"])
def test_a_discarded_pilot_leaves_no_results(run, cli, command, restarted):
    survey = api.create(run, count=1, seed=1)
    take(survey, "Only piloting")
    folder = api.analyse(survey).folder
    (folder / "mine.txt").write_text("My own notes")
    assert {"report.html", "comments.csv"} <= set(files_with("Only piloting", run.folder))
    shutil.move(survey.folder / "answers.sqlite", "pilot.sqlite")
    if restarted:
        take(survey, "In earnest")
    if command == "analyse":
        cli("survey", "analyse", "run", "--no-report", fails=not restarted)
    else:
        cli(*command.split(), "run")
    assert files_with("Only piloting", run.folder) == []
    assert (folder / "mine.txt").exists() and (run.folder / "report.html").exists()


def test_report_rewrites_a_page_only_if_there_is_one_and_no_report_is_named(run):
    page = run.folder / "report.html"
    melodyfw.report(run)
    assert not page.exists()
    page.write_text("An old page")
    melodyfw.report(run, "stats")
    assert page.read_text() == "An old page"


def test_the_results_repeat_the_cues_that_create_named(cli):
    waltz = tune("A4:1 C5:1 E5:1 A4:3", "A minor", "3/4")
    march = tune("C4:1 E4:1 G4:2 C4:4")
    run = melodyfw.score({"people": waltz, "machine": march}, out="run")
    survey = api.create(run, design="human", human="people")
    take(survey, "Easy")
    cue = "Metre: people has 1 in 3/4; machine has 1 in 4/4."
    assert cue in " ".join(cli("survey", "analyse", "run").stdout.split())
    assert cue in (run.folder / "report.html").read_text("utf-8")
    assert (
        cue in json.loads(cli("survey", "analyse", "run", "--no-report", "--json").stdout)["cues"]
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_imported_comments_are_never_garbled(run, encoding):
    survey = api.create(run, count=1, seed=1)
    sheet = "A1 overall,comments\n3,Très bien\n"
    Path("sheet.csv").write_text(sheet, encoding)
    with pytest.raises(UserError, match="not UTF-8"):
        api.analyse(survey, ratings="sheet.csv", report=False)
    Path("sheet.csv").write_text(sheet, "utf-8")
    [comment] = api.analyse(survey, ratings="sheet.csv", report=False).findings.comments
    assert comment.text == "Très bien"


def test_results_stay_while_their_answers_do(run):
    survey = api.create(run, count=1, seed=1)
    Path("sheet.csv").write_text("A1 overall,comments\n3,From a sheet\n")
    api.analyse(survey, ratings="sheet.csv", report=False)
    with pytest.raises(UserError, match="no answers"):
        api.analyse(survey)
    assert "comments.csv" in files_with("From a sheet", run.folder)
    assert len(run.sections()) == 1
    take(survey, "Early bird")
    api.analyse(survey, report=False)
    take(survey, "Latecomer")
    assert "Early bird" in str(run.sections())


def test_a_pilot_in_format_1_has_its_key_and_can_be_discarded():
    stored = shutil.copytree(Path(__file__).parents[1] / "stored/format-1/run", Path("run"))
    results = api.analyse(stored, report=False)
    assert results.findings.comments[0].heard.startswith("group A = markov2; group B = random;")
    (results.folder / "source.json").unlink()  # which release 0.1.0 did not write
    (results.folder.parent / "answers.sqlite").unlink()
    with pytest.raises(UserError, match="no answers"):
        api.analyse(stored)
    assert files_with("A simulated listener", stored) == []


def test_real_tunes_are_called_real_tunes(cli):
    run = melodyfw.run(corpus="folk", held_out=0.4, bars=2, count=5, format=[], out="run")
    survey = api.create(run, count=2, real=True, seed=1)
    record = survey.folder / "survey.json"  # as release 0.1.0 names the set
    record.write_text(record.read_text().replace('"real tunes"', '"held-out"'))
    assert '"held-out"' in record.read_text()
    take(survey, "A1 or B1")
    terminal = cli("survey", "analyse", "run", "--no-report").stdout
    for text in (terminal, str(run.sections())):
        assert "real tunes" in text and "held-out" not in text
    assert files_with("held-out", survey.folder / "results") == []

    contrasts = api.analyse(survey, report=False).findings.contrasts
    export = (survey.folder / "results/answers.csv").read_text("utf-8")
    for name in ("real tunes", "held-out"):
        Path("sheet.csv").write_text(export.replace("real tunes", name), "utf-8")
        assert (
            api.analyse(survey, ratings="sheet.csv", report=False).findings.contrasts == contrasts
        )
        Path("sheet.csv").write_text(export.replace(run.own_labels[0], name), "utf-8")
        with pytest.raises(UserError, match="another survey's"):
            api.analyse(survey, ratings="sheet.csv")
