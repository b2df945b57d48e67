"""What a plugin declares, and how plugins are found."""

from melodyfw.plugins.protocols import (
    Describes,
    Explains,
    Predicts,
    Prepares,
    Remarks,
    Sampler,
    Trainable,
)

__all__ = ["Describes", "Explains", "Predicts", "Prepares", "Remarks", "Sampler", "Trainable"]
