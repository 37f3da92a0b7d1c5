"""Photographs, and sequences of them, as recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from padma_gpu.errors import InputError
from padma_gpu.video.frames import Frame, Recording


class ImageRecording(Recording):
    """One frame for each image, upright by its EXIF orientation."""

    def __init__(self, name: str, paths: Sequence[Path], fps: float) -> None:
        super().__init__(name, expected=len(paths))
        self.paths, self.fps = paths, fps

    def frames(self) -> Iterator[Frame]:
        for n, path in enumerate(self.paths):
            yield self.rgb_frame(n / self.fps, self._read(path))

    def _read(self, path: Path) -> np.ndarray:
        try:
            with Image.open(path) as stored:
                self.check_size(*stored.size)
                image = ImageOps.exif_transpose(stored)
                if image.mode.startswith("I;16"):  # Pillow would clip these values, not scale them
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                return np.asarray(image.convert("RGB"))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{path}: not an image that can be read ({error})") from error
