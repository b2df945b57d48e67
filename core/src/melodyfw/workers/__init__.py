"""Work on other processes, and its progress."""

from melodyfw.workers.pool import Cluster, Jobs, in_order
from melodyfw.workers.progress import Progress, hushed

__all__ = ["Cluster", "Jobs", "Progress", "hushed", "in_order"]
