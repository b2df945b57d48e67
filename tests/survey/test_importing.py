import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

from melodyfw import UserError
from melodyfw_survey import api
from melodyfw_survey.results.importing import read_ratings
from melodyfw_survey.store import Responses

WIDE = "listener,training,A1 overall,B1 overall,preference\nAnn,None,4,2,A\nBo,Advanced,5,,no difference\n"
ANSWERS = [
    (1, "training", "", "None"), (1, "overall", "A1", 4), (1, "overall", "B1", 2), (1, "preference", "", "A"),
    (2, "training", "", "Advanced"), (2, "overall", "A1", 5), (2, "preference", "", "no difference"),
]  # fmt: skip


@pytest.fixture
def survey(run):
    return api.create(run, seed=1)


def read(survey, text):
    Path("sheet.csv").write_text(text, "utf-8", newline="")
    read_ratings(survey, [Path("sheet.csv")], Responses(answers := [], {}))
    return sorted((a.listener, a.question, a.melody, a.value) for a in answers)


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        WIDE.replace("Bo", "Max") + "Class average,,4,2,\n",
        WIDE + "Min,,4,2,\nMax,,5,2,\n",
        WIDE.replace(
            "\nAnn",
            '\nWho?,How trained?,Good?,Good?,Which?\n"{""ImportId"":""a""}",b,c,d,e\nSurvey Preview,None,1,1,B\nAnn',
        ),
        "\ufeffOur survey;;\r\n\r\n"
        + WIDE.replace(",", ";").replace("4", "4,0").replace("\n", "\r\n")
        + "Mean;;4,5;2;\r\n",
        'Timestamp,I consent,How much formal musical training have you had?,"Melody A1 [All in all, it is a good melody.]",b1_overall,'
        '"Taken together, which group of melodies was the more musical?"\n'
        "1/2/27,Yes,none,Agree,2 - Disagree,Group A\n1/2/27,No,None,1,1,B\n1/2/27,yes,Advanced,5/5,N/A,No noticeable difference\n",
        "Participant ID,Melody,Overall,training,preference\n7,A1,4,None,A\n8,a1.wav,5,Advanced,neither\n７.0,B01,2,None,A\n",
        "listener,question,melody,value\nx,training,,None\nx,overall,A1,4\nx,overall,B1,2\nx,preference,,A\n"
        "y,training,,Advanced\ny,overall,A1,5\ny,preference,,tie\n",
    ],
)
def test_every_layout_reads_alike(survey, text):
    assert read(survey, text) == sorted(ANSWERS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",4,", ",6,", "line 2, 'A1 overall': '6' is not a whole number from 1 to 5"),
        (",4,", ",3.5,", "not a whole number"),
        (",4,", ",4/10,", "not a whole number"),
        (",4,", ",4 - Disagree,", "not a whole number"),
        (",A\n", ",C\n", "not one of A, B, no difference"),
        ("A1 overall", "A1", "Which question is it"),
        ("A1 overall", "A9 overall", "about one melody"),
        ("B1 overall", "A1 overall", "answers A1 overall twice"),
        ("Bo", "Ann", "twice"),
        (WIDE, "just words", "no row of headings"),
    ],
)
def test_doubt_is_an_error(survey, old, new, message):
    with pytest.raises(UserError, match=message):
        read(survey, WIDE.replace(old, new))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.integers(0, len(WIDE)), st.integers(0, 9), st.text('",;\n\r\0 AB1²9é-=', max_size=5))
def test_damage_is_read_in_range_or_refused(survey, start, size, text):
    try:
        answers = read(survey, WIDE[:start] + text + WIDE[start + size :])
    except UserError:
        return
    assert all(value in range(1, 6) for _, question, _, value in answers if question == "overall")


def test_the_studys_numbers_come_out_of_a_sheet_and_its_export(survey, cli):
    """Ten listeners favour A on every question, 11 of 13 prefer it, and no name is kept."""
    rows = [
        "name,A1 coherence,B1 coherence,A1 randomness,B1 randomness,A1 pleasantness,B1 pleasantness,A1 overall,B1 overall,preference"
    ]
    for n, group in enumerate(["A"] * 11 + ["B"] * 2 + ["neither"] * 2):
        rows.append(f"Someone {n}," + ("4,2,2,4,4,2,4,2," if n < 10 else "3," * 8) + group)
    Path("sheet.csv").write_text("\n".join(rows))
    found = json.loads(cli("survey", "analyse", "run", "--ratings", "sheet.csv", "--json").stdout)
    best = survey.by_name["A1"].set
    assert [(row["first"], row["w"], row["p_holm"]) for row in found["contrasts"]] == [
        (best, 0, 8 / 1024)
    ] * 4
    assert [row["improvement"] for row in found["contrasts"][:2]] == approx([400 / 7, 400 / 11])
    assert found["preferences"][0]["p"] == approx(184 / 8192)
    assert f"listeners chose {best}" in Path("run/report.html").read_text("utf-8")
    assert not any(b"Someone" in path.read_bytes() for path in Path("run").rglob("*.*"))
    export = survey.folder / "results/answers.csv"
    with pytest.raises(UserError, match="Copy it elsewhere"):
        api.analyse(survey, ratings=export)
    again = api.analyse(survey, ratings=shutil.copy(export, "copy.csv"), report=False).to_json()
    assert again | {"notes": 0} == found | {"notes": 0}
    with pytest.raises(UserError, match="no answers from finished"):
        api.analyse(survey, ratings="sheet.csv", finished_only=True)


def test_the_blank_form_takes_pairs_and_a_moved_survey_still_works(run):
    survey = api.create(run, design="pairwise", count=2, seed=1)
    headings = (survey.folder / "form.csv").read_text("utf-8-sig")
    winner = headings.split(",")[2].split()[0]
    Path("sheet.csv").write_text(f"{headings}1,None,{winner},The second,\n2,None,first,first,\n")
    results = api.analyse(shutil.move(survey.folder, "moved"), ratings="sheet.csv")
    assert results.findings.preferences[0][1:8] == ("markov2", "random", 3, 1, 0, 1, 0)
    assert results.findings.worths[0].worth == approx(0.75)
    assert results.report is None


def test_another_question_about_a_melody_is_not_its_rating(run):
    survey = api.create(run, design="rating", seed=1)
    assert read(survey, "Melody M1,M2\n3,4\n") == [(1, "rating", "M1", 3), (1, "rating", "M2", 4)]
    with pytest.raises(UserError, match="Which question is it"):
        read(survey, "M1 how familiar is it?,M2\n3,4\n")
