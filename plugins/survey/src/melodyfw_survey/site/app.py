"""The web application. A listener is a random cookie, and sees only their own pages."""

import logging
import re
import secrets
import time
from collections.abc import Callable
from pathlib import PurePosixPath

from flask import Flask, Response, abort, g, render_template, request, send_from_directory
from werkzeug.exceptions import HTTPException

from melodyfw import UserError
from melodyfw_survey.questions import LONGEST_TEXT
from melodyfw_survey.site.edits import ServedSurvey
from melodyfw_survey.site.forms import Form, Refusal
from melodyfw_survey.store import Listener, Outcome, Store, tag_of
from melodyfw_survey.survey import Survey

LARGEST_REQUEST = 1 << 18
_YEAR = 365 * 24 * 3600
_SHARE_OF_SOUND_TO_WAIT = 0.9  # a browser's clock may run a little faster than the server's
# Python's own table takes its types from the Windows registry, where .js can be text/plain.
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(survey: Survey, tell: Callable[[str], object] = print) -> Flask:
    """The survey's site. `tell` is given news of edits to its questions file.

    Every address in its pages is relative, so a proxy may put it under any path.
    """
    for name in survey.by_name:
        if not survey.audio(name).is_file():
            raise UserError(f"{survey.audio(name)} is missing. Copy the survey's whole folder.")
    served = ServedSurvey(survey, tell)
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST

    @app.before_request
    def begin() -> None:
        g.store = served.store()  # one version of the questions for the whole request
        site = request.headers.get("Sec-Fetch-Site", "same-origin")
        if request.method == "POST" and site != "same-origin":
            abort(403)

    app.get("/")(_page)
    app.get("/declined")(_declined)
    app.get("/static/<name>", endpoint="static")(_static)
    app.get("/audio/<place>/<int:number>")(_audio)
    app.post("/consent")(_consent)
    app.post("/leave/<tag>")(_leave)
    app.post("/draft")(_draft)
    app.post("/answer")(_answer)
    app.after_request(_protect)
    app.register_error_handler(Refusal, _refuse)
    app.register_error_handler(HTTPException, _refuse_request)
    app.register_error_handler(UserError, _report_unsaved)
    return app


def _store() -> Store:
    store: Store = g.store
    return store


def _cookie() -> str:
    return f"listener-{_store().survey.id}"  # cookies are shared between ports


def _listener() -> Listener | None:
    return _store().listener(request.cookies.get(_cookie(), ""))


def _reached(place: str) -> tuple[Listener, Form]:
    """The page that `place` names, if it is this browser's listener's and they have reached it."""
    listener = _listener()
    if not listener:
        raise Refusal(403, "no_cookie")
    number, _, tag = place.partition("-")
    if tag != listener.tag:
        raise Refusal(409, "other_listener")
    furthest = min(listener.done + 1, len(listener.pages))
    if number not in map(str, range(1, furthest + 1)):
        raise Refusal(409, "refused")
    return listener, Form(_store().survey, listener, int(number))


def _render(template: str, **values: object) -> str:
    questions = _store().survey.questions
    return render_template(template, questions=questions, say=questions.say, **values)


def _page() -> str:
    listener = _listener()
    if not listener:
        token = secrets.token_hex(16)
        return _render("consent.html", token=token, tag=tag_of(token))
    if listener.done == len(listener.pages):
        return _render("thanks.html", listener=listener, tag=listener.tag)
    form = Form(_store().survey, listener, listener.done + 1)
    return _render(
        "questions.html", listener=listener, tag=listener.tag, form=form, longest=LONGEST_TEXT
    )


def _declined() -> str:
    return _render("declined.html", has_agreed=_listener() is not None)


def _static(name: str) -> Response:
    media_type = _STATIC_TYPES.get(PurePosixPath(name).suffix)
    return send_from_directory("static", name, mimetype=media_type)


def _audio(place: str, number: int) -> Response:
    """Sent as bare bytes: a file's name, date or tag could tell the sets apart."""
    _, form = _reached(place)
    if not 1 <= number <= len(form.players):
        abort(404)
    data = form.survey.audio(form.players[number - 1].melody).read_bytes()
    response = Response(data, mimetype="audio/wav")
    response.make_conditional(request, accept_ranges=True, complete_length=len(data))
    return response


def _consent() -> Response:
    """If another tab has enrolled someone meanwhile, the next page asks whose turn it is."""
    token = request.form.get("token", "")
    if not re.fullmatch("[0-9a-f]{32}", token):
        abort(400)
    response = Response(status=204)
    if not _listener():
        _store().enrol(token)
        response.set_cookie(_cookie(), token, _YEAR, httponly=True, samesite="Lax")
    return response


def _leave(tag: str) -> Response:
    """Makes the browser forget a listener. A stale tab cannot do that to their successor."""
    listener = _listener()
    response = Response(status=204)
    if listener and listener.tag == tag:
        response.delete_cookie(_cookie())
    return response


def _draft() -> Response:
    listener, form = _reached(request.form.get("page", ""))
    if form.number > listener.done:
        _check_heard(listener, form)
        _store().keep_draft(listener, form.draft(request.form))
    return Response(status=204)


def _answer() -> Response:
    listener, form = _reached(request.form.get("page", ""))
    if any(len(values) > 1 for values in request.form.listvalues()):
        raise Refusal(400, "unanswered")
    values = form.values(request.form)
    if form.number > listener.done:
        _check_heard(listener, form)
    replace = request.form.get("replace") == "yes"
    outcome = _store().submit(listener, form.number, values, replace)
    if outcome is Outcome.ANSWERED_DIFFERENTLY:
        raise Refusal(409, "answered_differently")
    if outcome is Outcome.QUESTIONS_CHANGED:
        raise Refusal(409, "questions_changed")
    return Response(status=204)


def _check_heard(listener: Listener, form: Form) -> None:
    if not form.seconds:
        return
    waited = abs(time.time() - (listener.since or 0))
    if request.form.get("heard") != "yes" or waited < _SHARE_OF_SOUND_TO_WAIT * form.seconds:
        raise Refusal(400, "not_heard")


def _protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _refuse(refusal: Refusal) -> Response:
    """The header lets the script tell our words from a proxy's error page."""
    text = _store().survey.questions.say(refusal.key, **refusal.values)
    return Response(text, refusal.status, {"Survey-Refusal": refusal.key}, mimetype="text/plain")


def _refuse_request(error: HTTPException) -> Response:
    status = error.code or 500
    return _refuse(Refusal(status, "refused" if status < 500 else "not_saved"))


def _report_unsaved(error: UserError) -> Response:
    logging.getLogger("melodyfw").error("An answer could not be saved. %s", error)
    return _refuse(Refusal(503, "not_saved"))
