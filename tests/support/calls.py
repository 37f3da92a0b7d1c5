"""Synthetic video calls, cut together from clips of one person each, with who is where."""

import numpy as np

from tests.support.videos import encode, resized, scene


def looped(pictures, start=0):
    """Forwards and then backwards, so that there is no jump."""
    there_and_back = [*pictures, *pictures[-2:0:-1]]
    return lambda frame: there_and_back[(start + frame) % len(there_and_back)]


def fading(old, new, start, length):
    """A clip in which `old` fades into `new` over so many frames."""

    def picture(frame):
        share = np.float32(np.clip((frame - start) / length, 0, 1))
        return ((1 - share) * old(frame) + share * new(frame)).clip(0, 255).astype(np.uint8)

    return picture


def call(path, clips, layouts, tile, columns):
    """Each layout is (frames, the person in each tile). Returns each frame's layout."""
    (width, height), rows = tile, -(-max(len(order) for _, order in layouts) // columns)
    shown = [order for frames, order in layouts for _ in range(frames)]

    def picture(frame):
        tiles = (
            (resized(clips[person](frame), *tile), n % columns * width, n // columns * height)
            for n, person in enumerate(shown[frame])
            if person is not None
        )
        return scene((columns * width, rows * height), *tiles)

    options = {"crf": "23", "preset": "veryfast", "threads": "1"}
    encode(path, [picture(frame) for frame in range(len(shown))], options=options)
    return shown


def followed(track, shown, tile, columns):
    """Whose tile the track is in, in each frame that has a face."""
    across, down = track["x_30"] // tile[0], track["y_30"] // tile[1]
    places = {n: int(down[n] * columns + across[n]) for n in np.flatnonzero(track.found)}
    return [dict(enumerate(shown[frame])).get(place) for frame, place in places.items()]
