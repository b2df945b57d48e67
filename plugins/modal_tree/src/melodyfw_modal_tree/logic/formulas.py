"""A tree's questions and rules, as modal formulas and in words."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from melodyfw import UserError
from melodyfw_modal_tree.logic.intervals import (
    GLOBAL,
    IDENTITY,
    RELATIONS,
    SHARES,
    WHOLE,
    some_point,
)
from melodyfw_modal_tree.logic.tree import NO, YES, Forest

# Where the next stretch lies, from the one found before.
_PLACES = (
    "starts as {} ends",
    "comes later than {}",
    "is the opening of {}",
    "is the end of {}",
    "lies inside {}",
    "starts inside {} and outlasts it",
    "leads up to {}",
    "comes earlier than {}",
    "starts with {} and lasts longer",
    "ends with {} and starts earlier",
    "surrounds {}",
    "starts before {} and ends inside it",
)


class Row(NamedTuple):
    symbol: str
    on: str
    off: str
    timeless: bool = False
    """It is the same at every step."""


class Decision(NamedTuple):
    relation: int
    row: int
    off: int
    threshold: int


Chain = tuple[Decision, ...]


class Rule(NamedTuple):
    """The chain of yeses holds. For each no, the chain so far with that decision does not."""

    holds: Chain
    fails: tuple[Chain, ...]


@frozen(eq=False)
class Reader:
    forest: Forest
    rows: Sequence[Row]
    classes: Sequence[str]
    steps_a_beat: int

    @cached_property
    def node_rules(self) -> dict[int, Rule]:
        """For every node."""
        rules = dict.fromkeys(self.forest.roots.tolist(), Rule((), ()))
        for node, (*decision, yes, no) in enumerate(self.forest.nodes.tolist()):
            if yes >= 0:
                holds, fails = rules[node]
                chain = (*holds, Decision(*decision))
                rules[yes], rules[no] = Rule(chain, fails), Rule(holds, (*fails, chain))
        return rules

    def formula(self, rule: Rule) -> str:
        parts = [self._nested(rule.holds)] if rule.holds else []
        return " ∧ ".join([*parts, *(f"¬{self._nested(chain)}" for chain in rule.fails)]) or "⊤"

    def _nested(self, chain: Chain) -> str:
        relation, row, off, threshold = chain[0]
        name = RELATIONS[relation] if relation <= GLOBAL else f"-{relation - GLOBAL}"
        test = f"{'off' if off else 'on'}[{self.rows[row].symbol}]≥{SHARES[threshold]}"
        return f"⟨{name}⟩({test} ∧ {self._nested(chain[1:])})" if chain[1:] else f"⟨{name}⟩({test})"

    def question(self, chain: Chain) -> str:
        """The last decision of a chain, in words."""
        relation, row, off, threshold = chain[-1]
        about, steps = self.rows[row], self.forest.steps
        what = about.off if off else about.on
        if relation > GLOBAL:
            return what if about.timeless else f"{what} {self._span(relation - GLOBAL)} ago"
        before = self._found(chain[:-1])
        if relation >= IDENTITY:
            where = f"the last {self._span(steps)}" if relation == GLOBAL else before
            if about.timeless or (where.startswith(("the step", "the last step")) and threshold):
                return what if about.timeless else f"{what} at {where}"
            where = f"some stretch of {where}" if relation == GLOBAL else where
        else:
            where = f"a stretch that {_PLACES[relation].format(before)}"
        if not threshold:
            return f"there is {where}"
        if about.timeless:
            return f"{what} and there is {where}"
        amounts = {WHOLE: "throughout", some_point(steps): "at some point in"}
        return f"{what} {amounts.get(threshold, f'for at least {SHARES[threshold]} of')} {where}"

    def _found(self, chain: Chain) -> str:
        if not chain or chain[-1].relation > GLOBAL:
            lag = chain[-1].relation - GLOBAL if chain else 1
            return f"the step {self._span(lag)} ago" if lag > 1 else "the last step"
        return self._found(chain[:-1]) if chain[-1].relation == IDENTITY else "that stretch"

    def _span(self, steps: int) -> str:
        beats, left = divmod(steps, self.steps_a_beat)
        count, unit = (steps, "step") if left else (beats, "beat")
        return f"{count} {unit}{'s' * (count > 1)}"

    def sentence(self, rule: Rule) -> str:
        """The questions on the way to a node, in the order in which they were asked."""
        asked = [
            (len(chain), 0, f"it is not so that {self.question(chain)}") for chain in rule.fails
        ]
        asked += [
            (size, 1, self.question(rule.holds[:size])) for size in range(1, len(rule.holds) + 1)
        ]
        return (
            "; ".join(text for _, _, text in sorted(asked, key=lambda item: item[:2])) or "always"
        )

    def outcome(self, node: int) -> str:
        counts = self.forest.counts[node]
        confidence = counts.max() / max(counts.sum(), 1)
        return (
            f"{self.classes[counts.argmax()]} (support {counts.sum():,.0f}, confidence "
            f"{confidence:.0%})"
        )

    def leaf(self, node: int) -> str:
        if not 0 <= node < len(self.forest.nodes) or self.forest.nodes[node, YES] >= 0:
            raise UserError(f"There is no leaf {node}. The printed tree gives their numbers.")
        rule = self.node_rules[node]
        return f"{self.formula(rule)}\n\nIf {self.sentence(rule)}:\n{self.outcome(node)}"

    def lines(self, depth: int | None = None) -> Iterator[str]:
        """Each tree, indented. A no goes on at the same depth, as an else-if does."""
        rules, nodes = self.node_rules, self.forest.nodes
        waiting = [(root, 0, "if") for root in self.forest.roots[::-1].tolist()]
        while waiting:
            node, level, word = waiting.pop()
            indent, (yes, no) = "  " * level, nodes[node, [YES, NO]].tolist()
            if yes < 0 or level == depth:
                place = f"leaf {node}" if yes < 0 else "more below"
                yield f"{indent}{'else ' * (word != 'if')}→ {self.outcome(node)} [{place}]"
            else:
                yield f"{indent}{word} {self.question(rules[yes].holds)}:"
                waiting += [(no, level, "else if"), (yes, level + 1, "if")]
