"""What to tell the user when a plugin's code cannot be loaded."""

from melodyfw.errors import UserError


def reason_for(error: BaseException) -> str:
    """The error, as a clause to put in brackets."""
    if isinstance(error, UserError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def advice_on(error: BaseException) -> str:
    """A sentence on what could help. It is empty if the error says so itself."""
    if isinstance(error, UserError):
        return ""
    if isinstance(error, ImportError):
        return "Something that it needs is missing or of the wrong version. Reinstall its package."
    if isinstance(error, MemoryError):
        return "Free some memory, and try again."
    if isinstance(error, OSError):
        return "Check that its files can be read, and that it can write where it needs to."
    return "Run without it, or report this to its author."
