"""Drawing landmarks, head pose, measures and the affect on video."""

from padma_gpu.overlays.drawing.lettering import legible
from padma_gpu.overlays.drawing.painter import (
    AT_REST,
    DRAWN_MEASURES,
    UNREAD,
    Affects,
    Painter,
    Tag,
)

__all__ = ["AT_REST", "DRAWN_MEASURES", "UNREAD", "Affects", "Painter", "Tag", "legible"]
