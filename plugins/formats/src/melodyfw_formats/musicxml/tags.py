"""XML elements as text."""


def tag(opening: str, *content: object) -> str:
    """An element. `opening` is its name and any attributes; the content is already escaped."""
    name = opening.split()[0]
    return f"<{opening}>{''.join(map(str, content))}</{name}>"
