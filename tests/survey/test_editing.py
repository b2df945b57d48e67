"""The questions file: what it refuses, and what an edit does to answers and to open pages."""

import json
import tomllib

import pytest
import tomli_w

from melodyfw import UserError
from melodyfw_survey import api
from melodyfw_survey.questions import parse_questions
from melodyfw_survey.site.app import make_app
from melodyfw_survey.store import Store
from melodyfw_survey.survey import open_survey
from tests.survey.listeners import enrolled, fields, filled

TRAINING = ["None", "Beginner", "Intermediate", "Advanced"]
SMALLEST = {"consent": "Yes?", "question": [{"name": "good", "text": "Good?"}]}


@pytest.fixture
def survey(run):
    return api.create(run, count=1, seed=1, tempo=600)


def edit(survey, change):
    """Applies `change` to the list of questions in the file."""
    content = tomllib.loads(survey.questions_file.read_text("utf-8"))
    change(content["question"])
    survey.questions_file.write_text(tomli_w.dumps(content), "utf-8")


def offer(survey, choices, **more):
    edit(survey, lambda questions: questions[0].update(choices=choices, **more))


def answer_page(client, answer=1):
    assert client.post("/answer", data=filled(client.get("/").text, answer)).status_code == 204


def stored(survey):
    return [answer.value for answer in Store(open_survey(survey)).responses().answers]


@pytest.mark.parametrize(
    ("choices", "former", "expected"),
    [
        (["None", "A little", "Intermediate", "Advanced"], {}, ["None", "A little"]),
        (["Keine", "Anfänger", "Mittel", "Profi"], {}, ["Keine", "Anfänger"]),
        (TRAINING[::-1], {}, ["None", "Beginner"]),
        (["Unsure", *TRAINING], {}, ["None", "Beginner"]),
        (TRAINING[1:], {}, ["None", "Beginner"]),
        (["A little", "None"], {"Beginner": "A little"}, ["None", "A little"]),
        (["Unsure", *TRAINING[1:]], {"None": ""}, ["None", "Beginner"]),
    ],
)
def test_answers_follow_their_choice(survey, choices, former, expected):
    app = make_app(survey)
    for answer in (1, 2):
        answer_page(enrolled(survey, app), answer)
    offer(survey, choices, former=former)
    assert stored(survey) == expected  # before any server has seen the edit
    answer_page(enrolled(survey, app), choices.index(expected[1]) + 1)
    make_app(survey)
    assert stored(survey) == [*expected, expected[1]]


@pytest.mark.parametrize(
    "choices",
    [
        [*TRAINING[1:], "Expert"],
        ["Unsure", "No training", *TRAINING[1:]],
        ["advanced", "intermediate", "beginner", "none"],
    ],
)
def test_an_unclear_edit_of_choices_is_refused(survey, choices):
    answer_page(enrolled(survey))
    offer(survey, choices)
    for use in (make_app, stored):
        with pytest.raises(UserError, match=r"chose 'None' in the question training.*former"):
            use(survey)


def test_a_scale_cannot_be_turned_round_once_it_has_answers(survey, listen):
    client = enrolled(survey)
    for _ in range(2):
        answer_page(client)
        listen()
    edit(survey, lambda questions: questions[1]["choices"].reverse())
    with pytest.raises(UserError, match="'Strongly disagree' has moved"):
        make_app(survey)


def test_an_open_page_outlasts_a_swap_of_questions(survey, listen):
    client = enrolled(survey)
    answer_page(client)
    listen()
    page = client.get("/").text
    form = filled(page) | dict(zip(fields(page), [1, 2, 3, 4], strict=True))
    edit(survey, lambda questions: questions.insert(1, questions.pop(2)))
    assert fields(client.get("/").text)[:2] == fields(page)[1::-1]
    assert client.post("/answer", data=form).status_code == 204
    ratings = {answer.question: answer.value for answer in Store(survey).responses().answers[1:]}
    assert ratings == {"coherence": 1, "randomness": 2, "pleasantness": 3, "overall": 4}


def test_a_tick_on_an_open_page_never_lands_on_another_choice(survey):
    client = enrolled(survey)
    form = filled(client.get("/").text)
    client.post("/draft", data=form)
    assert "checked" in client.get("/").text
    offer(survey, TRAINING[::-1])
    assert client.post("/answer", data=form).headers["Survey-Refusal"] == "questions_changed"
    assert "checked" not in client.get("/").text
    assert stored(survey) == []


def test_a_running_server_takes_up_an_edit_or_says_why_not(survey):
    told = []
    app = make_app(survey, told.append)
    answer_page(enrolled(survey, app))
    client = enrolled(survey, app)
    edit(survey, lambda questions: questions[0].update(text="Any lessons?"))
    assert "Any lessons?" in client.get("/").text
    edit(survey, lambda questions: questions[0].update(name="lessons", text="Renamed"))
    assert "Any lessons?" in client.get("/").text
    answer_page(client)
    assert len(told) == 2
    assert "now get the edited" in told[0]
    assert "refused" in told[1] and "lessons has changed" in told[1]


def test_only_utf_8_is_read(survey):
    text = survey.questions_file.read_text("utf-8").replace("Listening survey", "Hörtest")
    survey.questions_file.write_text(text, "utf-8-sig")
    assert open_survey(survey).questions.title == "Hörtest"
    line = text.splitlines().index('title = "Hörtest"') + 1
    for encoding, first_wrong in (("cp1252", line), ("utf-16", 1)):
        survey.questions_file.write_text(text, encoding)
        with pytest.raises(UserError, match=f"questions.toml: Line {first_wrong} is not UTF-8"):
            make_app(survey)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"language": "German"}, "language must be a tag"),
        ({"direction": "right"}, '"ltr" or "rtl"'),
        ({"words": {"agre": "Ja"}}, "Did you mean 'agree'"),
        ({"words": {"agree": " "}}, "words.agree is empty"),
        ({"words": {"group": "Gruppe {Buchstabe}"}}, "must have {letter} in braces"),
        ({"words": {"letters": "1 2"}}, "none may end in a digit"),
    ],
    ids=json.dumps,
)
def test_a_faulty_translation_is_refused(settings, cause):
    with pytest.raises(UserError, match=cause):
        parse_questions(SMALLEST | settings)


def test_the_direction_follows_the_language_unless_it_is_given():
    for language, expected in {
        "de": "ltr",
        "ar-EG": "rtl",
        "az-Arab": "rtl",
        "ks-Deva": "ltr",
    }.items():
        assert parse_questions(SMALLEST | {"language": language}).direction == expected
    assert parse_questions(SMALLEST | {"language": "ar", "direction": "ltr"}).direction == "ltr"


def test_what_is_left_in_english_is_named():
    left = parse_questions(
        SMALLEST | {"language": "de", "words": {"agree": "Ja"}}
    ).left_in_english()
    assert {"title", "words.decline"} <= set(left)
    assert "words.agree" not in left
