"""Reruns the modal-trees paper's experiment: 3,624 windows of 25 pitches by 64 steps.

python examples/modal_study.py [CORPUS]
"""

import sys

import rich

import melodyfw
from melodyfw_modal_tree.classification import Task, classify
from melodyfw_modal_tree.commands import scores_table

tunes = melodyfw.read(sys.argv[1] if len(sys.argv) > 1 else "folk")
rich.print(scores_table(classify(tunes, Task("random")), "Split at random within a song"), "")
rich.print(scores_table(classify(tunes, Task("song")), "Split by song"), "")
print("The paper's modal tree: F1 0.926 (most likely macro F1) and accuracy 0.943.")
