"""For plugins that use numba. Core does not, and imports it only when a kernel is declared."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])

_SECONDS_BEFORE_NOTICE = 1


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Declares a function that numba compiles, as `@kernel` or `@kernel(fastmath=True)`.

    Use it in place of `numba.njit(cache=True)`; the options are those of `njit`. The machine code
    is cached where no other user can write, and an edit to any file of the kernel's package makes
    it stale. Where there is no such folder, each process compiles the kernel afresh.
    """
    if function is None:
        return partial(kernel, **options)

    from melodyfw.kernel_cache import compile_lazily

    return compile_lazily(function, options)


def call_compiled(function: Any, *arguments: Any) -> Any:
    """Calls a kernel, and says so if it has to be compiled first."""
    if not function.overloads:
        warn = logging.getLogger("melodyfw").warning
        notice = threading.Timer(_SECONDS_BEFORE_NOTICE, warn, [_notice_of_compiling(function)])
        notice.start()
        try:
            function.compile(tuple(map(function.typeof_pyval, arguments)))
        finally:
            notice.cancel()
    return function(*arguments)


def _notice_of_compiling(function: Any) -> str:
    from melodyfw.kernel_cache import can_write

    name = f"{function.__module__}.{function.__name__}"
    folder = function.stats.cache_path
    if folder and can_write(folder):
        return f"Compiling {name}, for this first use only."
    return (
        f"Compiling {name}. To keep the result for later runs, set NUMBA_CACHE_DIR to a folder "
        "that only you can write."
    )
