"""What a plugin declares, and how plugins are found."""

from melodyfw.plugins.protocols import (
    Describes,
    Explains,
    Predicts,
    Prepares,
    Remarks,
    Sampler,
    StoresState,
    Trainable,
)

__all__ = [
    "Describes",
    "Explains",
    "Predicts",
    "Prepares",
    "Remarks",
    "Sampler",
    "StoresState",
    "Trainable",
]
