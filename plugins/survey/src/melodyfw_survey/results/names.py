"""What results call the sets and their melodies."""

from attrs import evolve

from melodyfw_survey.survey import Item, Survey

# A run names its real tunes by their part in training, which means nothing in a listening test.
_RUN_LABEL = "held-out"
_REAL_TUNES = "real tunes"


def set_name(label: str) -> str:
    """The name in results of the set with this label."""
    return _REAL_TUNES if label == _RUN_LABEL else label


def melody_name(item: Item) -> str:
    """A melody's set and its number there, such as markov2/7."""
    return f"{set_name(item.set)}/{item.number}"


def with_set_names(survey: Survey) -> Survey:
    """The same survey, with every set under its name in results."""
    return evolve(
        survey,
        groups={set_name(label): letter for label, letter in survey.groups.items()},
        human=[set_name(label) for label in survey.human],
        items=[evolve(item, set=set_name(item.set)) for item in survey.items],
    )
