"""For plugins that use numba, which core does not."""

import logging
import threading
from typing import Any


def call_compiled(function: Any, *arguments: Any) -> Any:
    """Calls a cached numba function, and says so if it has to be compiled first."""
    if not function.signatures:
        message = f"Compiling {function.__module__}.{function.__name__}, for this first use only."
        notice = threading.Timer(1, logging.getLogger("melodyfw").warning, [message])
        notice.start()
        try:
            function.compile(tuple(map(function.typeof_pyval, arguments)))
        finally:
            notice.cancel()
    return function(*arguments)
