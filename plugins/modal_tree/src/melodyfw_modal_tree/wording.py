"""A fitted model's trees in words: their tops, and the rule behind one note."""

from collections.abc import Mapping
from itertools import islice

from melodyfw.models import Evidence
from melodyfw.music.ragged import Array
from melodyfw_modal_tree.logic.formulas import Reader

_LEVELS_SHOWN = 2
_MOST_LINES = 200  # of each tree


def tree_tops(readers: Mapping[str, Reader]) -> str:
    """The first levels of each tree, under its name."""
    lines = []
    for name, reader in readers.items():
        lines.append(f"# The {name} tree")
        lines.extend(islice(reader.lines(_LEVELS_SHOWN), _MOST_LINES - 1))
    return "\n".join(lines)


def leaf_evidence(reader: Reader, words: Array) -> list[Evidence]:
    """The leaf that each instance reaches, and its rule.

    In a forest, it is the leaf that gives the second class, "yes", the highest probability.
    """
    forest = reader.forest
    of_yes = forest.probabilities()[:, 1]
    evidence = []
    for leaves in forest.leaves(words):
        leaf = int(leaves[of_yes[leaves].argmax()])
        context = f"At leaf {leaf}, for the last {forest.steps} steps"
        rule = reader.sentence(reader.node_rules[leaf])
        evidence.append(Evidence(context, f"If {rule}: {reader.outcome(leaf)}."))
    return evidence
