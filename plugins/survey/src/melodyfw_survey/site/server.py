"""Runs the application on waitress."""

import ipaddress
import logging
import select
import socket
from collections.abc import Callable
from contextlib import suppress

from waitress.server import create_server

from melodyfw import UserError
from melodyfw_survey.site.app import LARGEST_REQUEST, make_app
from melodyfw_survey.survey import Survey

_CONNECTIONS_WITH_POLL = 1000
# Windows has only select, which takes 512 sockets. Further listeners wait in the backlog.
_CONNECTIONS_WITH_SELECT = 500


def serve(survey: Survey, host: str, port: int, tell: Callable[[str], object]) -> None:
    """Serves until it is interrupted. `tell` is given what the researcher should know."""
    app = make_app(survey, tell)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not host:
        raise UserError("The host is empty. Use 127.0.0.1 for this machine, or 0.0.0.0 for all.")
    try:
        listening = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", "") or str(error)
        raise UserError(
            f"Cannot listen on {host}, port {port}: {cause.partition(' (')[0]}. "
            "Choose another --port or --host."
        ) from None
    logging.getLogger("waitress").disabled = True  # its messages can hold a client's address
    logging.getLogger("waitress.queue").disabled = True
    has_poll = hasattr(select, "poll")
    server = create_server(
        app,
        sockets=[listening],
        ident=None,
        connection_limit=_CONNECTIONS_WITH_POLL if has_poll else _CONNECTIONS_WITH_SELECT,
        asyncore_use_poll=has_poll,
        max_request_body_size=4 * LARGEST_REQUEST,
    )
    _tell_address(listening, tell)
    with suppress(KeyboardInterrupt):
        server.run()
    server.close()


def _tell_address(listening: socket.socket, tell: Callable[[str], object]) -> None:
    host, port = listening.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if address.is_unspecified:
        host = socket.gethostname()
    elif address.version == 6:
        host = f"[{host}]"
    tell(f"Listeners can open http://{host}:{port}/")
    if address.is_loopback:
        reach = "Only this machine can reach it; --host 0.0.0.0 opens it to your network."
    else:
        reach = "Anyone on the network can reach it, and it is not encrypted."
    tell(f"{reach} Ctrl-C stops it.")
