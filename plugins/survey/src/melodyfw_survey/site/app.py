"""The web application. A listener is a random cookie, and sees only their own open page."""

import logging
import re
import secrets
import time
from pathlib import PurePosixPath

from flask import Flask, Response, abort, render_template, request, send_from_directory
from werkzeug.exceptions import HTTPException

from melodyfw import UserError
from melodyfw_survey.questions import LONGEST_TEXT
from melodyfw_survey.site.forms import Form, Invalid
from melodyfw_survey.store import Listener, Store
from melodyfw_survey.survey import Survey

LARGEST_REQUEST = 1 << 18
_YEAR = 365 * 24 * 3600
# Python's own table takes its types from the Windows registry, where .js can be text/plain.
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(survey: Survey) -> Flask:
    for name in (name for name in survey.by_name if not survey.audio(name).is_file()):
        raise UserError(f"{survey.audio(name)} is missing. Copy the survey's whole folder.")
    store, cookie = Store(survey), f"listener-{survey.id}"  # cookies are shared between ports
    store.prepare()
    app = Flask(__name__, template_folder=".", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.jinja_env.globals.update(questions=survey.questions, longest=LONGEST_TEXT)

    def current() -> Listener | None:
        return store.listener(request.cookies.get(cookie, ""))

    def on_page(page: str) -> tuple[Listener, Form]:
        if not (listener := current()):
            abort(403, "Please agree to take part first. The survey needs its cookie.")
        if page != listener.place or listener.done == len(listener.pages):
            abort(409, "That page is not open. It may have been answered already.")
        return listener, Form(survey, listener)

    @app.get("/")
    def page() -> str:
        if not (listener := current()):
            return render_template("page.html", token=secrets.token_hex(16))
        form = Form(survey, listener) if listener.done < len(listener.pages) else None
        return render_template("page.html", listener=listener, form=form)

    @app.get("/static/<name>")
    def static(name: str) -> Response:
        media_type = _STATIC_TYPES.get(PurePosixPath(name).suffix)
        return send_from_directory("static", name, mimetype=media_type)

    @app.get("/declined")
    def declined() -> str:
        return render_template("page.html", declined=True)

    @app.post("/consent")
    def consent() -> Response:
        token, response = request.form.get("token", ""), Response(status=204)
        if not re.fullmatch("[0-9a-f]{32}", token):
            abort(400, "Please reload the page.")
        if not current():
            store.enrol(token)
            response.set_cookie(cookie, token, _YEAR, httponly=True, samesite="Lax")
        return response

    @app.post("/leave")
    def leave() -> Response:
        response = Response(status=204)
        response.delete_cookie(cookie)
        return response

    @app.get("/audio/<page>/<int:number>")
    def audio(page: str, number: int) -> Response:
        """Sent as bare bytes: a file's name, date or tag could tell the sets apart."""
        players = on_page(page)[1].players
        if not 1 <= number <= len(players):
            abort(404)
        data = survey.audio(players[number - 1][0]).read_bytes()
        response = Response(data, mimetype="audio/wav")
        response.make_conditional(request, accept_ranges=True, complete_length=len(data))
        return response

    @app.post("/<any(draft, answer):what>")
    def answer(what: str) -> Response:
        listener, form = on_page(request.form.get("page", ""))
        if any(len(values) > 1 for values in request.form.listvalues()):
            raise Invalid("Please give one answer to each question.")
        values = form.values(request.form, whole=what == "answer")
        waited = abs(time.time() - (listener.since or 0))
        if form.seconds and (request.form.get("heard") != "yes" or waited < 0.9 * form.seconds):
            raise Invalid("Please listen to the end first.")
        if what == "draft":
            store.keep_draft(listener, request.form.to_dict())
        elif not store.submit(listener, values):
            abort(409, "That page has been answered already.")
        return Response(status=204)

    @app.before_request
    def refuse_other_sites() -> None:
        if (
            request.method == "POST"
            and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
        ):
            abort(403, "Answers are taken only from the survey's own pages.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(Invalid)
    def invalid(error: Invalid) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    @app.errorhandler(UserError)
    def unsaved(error: UserError) -> Response:
        logging.getLogger("melodyfw").error("An answer could not be saved. %s", error)
        return Response("That could not be saved. Please try again.", 503, mimetype="text/plain")

    return app
