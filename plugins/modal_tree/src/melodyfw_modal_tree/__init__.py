"""Modal decision trees: melodies from rules about stretches of time."""

from melodyfw import Command, Generator, Tokeniser, hookimpl
from melodyfw_modal_tree.options import FlatOptions, ForestOptions, TreeOptions
from melodyfw_modal_tree.pianoroll import PianoRoll, RollOptions


@hookimpl
def melodyfw_generators() -> list[Generator]:
    def generator(name: str, summary: str, options: type) -> Generator:
        return Generator(
            name,
            summary,
            model="melodyfw_modal_tree.generator:Trees",
            options=options,
            tokeniser="pianoroll",
            any_tokeniser=False,
            in_bars=True,
            chunk=1024,
        )

    return [
        generator(
            "modal-tree",
            "A rhythm tree and a pitch tree that ask about stretches of time.",
            TreeOptions,
        ),
        generator("modal-forest", "modal-tree with ten trees of each kind.", ForestOptions),
        generator(
            "decision-tree", "The baseline: flat trees that ask about single steps.", FlatOptions
        ),
    ]


@hookimpl
def melodyfw_tokenisers() -> list[Tokeniser]:
    loses = "timing finer than its steps, such as triplets, and long silences"
    return [
        Tokeniser(
            "pianoroll",
            "What sounds at each sixteenth.",
            codec=PianoRoll,
            options=RollOptions,
            loses=loses,
        )
    ]


@hookimpl
def melodyfw_commands() -> list[Command]:
    return [
        Command(
            "rules",
            "Print a tree model, or one leaf's rule.",
            function="melodyfw_modal_tree.commands:rules",
        ),
        Command(
            "classify",
            "Test modal trees on predicting a piano roll.",
            function="melodyfw_modal_tree.commands:classify",
        ),
    ]
