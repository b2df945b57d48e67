"""Listeners without a browser."""

import re
import secrets

from melodyfw_survey.site.app import make_app


def enrolled(survey, app=None):
    """A client that has agreed to take part."""
    client = (app or make_app(survey)).test_client()
    assert client.post("/consent", data={"token": secrets.token_hex(16)}).status_code == 204
    return client


def fields(page):
    """The keys of the questions in a page's HTML, in order."""
    return list(dict.fromkeys(re.findall(r'name="(q\d+)"', page)))


def filled(page, answer=1):
    """A valid form for a page's HTML, or None if it has no questions."""
    place = re.search(r'name="page" value="(.+?)"', page)
    if not place:
        return None
    return {"page": place[1], "heard": "yes"} | dict.fromkeys(fields(page), answer)
