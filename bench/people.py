"""Benchmarks of telling people apart: how often it errs, and what following several costs."""

import itertools
from collections import Counter

import numpy as np
from harness import DATA, PADMA, WORK, command, fresh, in_turns
from PIL import Image
from videos import repeat

import padma_gpu as pg
from tests.support.calls import call, fading, followed, looped
from tests.support.videos import encode, pictures_of, resized, scene

# The first four stand in one room, under one light. None of them trained the signature.
UNSEEN = (
    *(f"gestures/{sign}.mkv" for sign in ("bird", "hungry", "no", "walk")),
    *("clips/expressive.mp4", "clips/single_face.mp4", "peer-outputs/openface-714.mp4"),
)
SCENES = 30
LIGHTS = 0.3, 1.9, (0.35, 0.45, 0.8), np.linspace(-1.2, 3.2, 320).clip(0.25, 1.6)[:, None]
"""Gains: dimmer, brighter, bluer, and from one side."""


def _as_tile(path):
    """The clip as a webcam would frame it, with the face about a third as high as the picture."""
    track, pictures = pg.extract(path, appearance=False), pictures_of(path)
    points = track.landmarks[track.found, :, :2]
    (x, y), height = points.mean((0, 1)), 3.2 * np.ptp(points[..., 1], axis=1).mean()
    rows, columns = pictures[0].shape[:2]
    height = int(min(height, rows, 0.75 * columns))
    width = height * 4 // 3
    left, top = int(np.clip(x - width / 2, 0, columns - width)), int(max(0, y - 0.55 * height))
    top = min(top, rows - height)
    crops = (picture[top : top + height, left : left + width] for picture in pictures)
    return [resized(crop, 480, 360) for crop in itertools.compress(crops, track.found)]


def _actors(random):
    videos = sorted((DATA / "acted-emotions/videos").glob("*.mp4"))
    own = (list(group) for _, group in itertools.groupby(videos, lambda path: path.name[:2]))
    return [pictures_of(random.choice(paths))[12:] for paths in own]


def _speaker_view(random, people):
    cast = random.choice(people, random.integers(2, 5), replace=False)
    turns = [person for person, _ in itertools.groupby(random.choice(cast, 9).tolist())]
    return [(int(random.integers(10, 70)), [person]) for person in turns], 1


def _gallery(random, people):
    cast = random.choice(people, random.integers(3, people + 1), replace=False).tolist()
    orders = (random.permutation(cast).tolist()[: len(cast) - n % 2] for n in range(3))
    return [(int(random.integers(20, 70)), order) for order in orders], 3


def _score(path, shown, tile, columns):
    """Each person's track is the first that is mostly of them."""
    result, counts, taken = pg.extract_all(path, fresh("people"), face="all"), Counter(), set()
    counts["frames"] = sum(map(len, shown))
    known = pg.Track.load(result.people.track[0]).metadata
    for n in range(known["pictures"]):
        counts["picture"] += int(pg.extract(path, face=known["people"] + n + 1).found.sum())
    for line in result.people.itertuples():
        track = pg.Track.load(line.track)
        seen = Counter(followed(track, shown, tile, columns))
        (person, right), *_ = seen.most_common()
        counts["another"] += seen.total() - right
        if person not in taken:
            counts["right"] += right
        else:
            counts["split_in_doubt" if track.metadata["doubt"] else "split"] += right
        taken.add(person)
    return counts


def identity():
    """Seeded calls, with cuts at any frame and tiles of three sizes."""
    unseen, figures = [_as_tile(DATA / name) for name in UNSEEN], {}
    for source, layout in itertools.product(("unseen", "actors"), (_speaker_view, _gallery)):
        counts = Counter()
        for seed in range(SCENES):
            random = np.random.default_rng(seed)
            people = unseen if source == "unseen" else _actors(random)
            clips = [looped(pictures, random.integers(len(pictures))) for pictures in people]
            layouts, columns = layout(random, len(clips))
            tile, path = ((256, 192), (360, 270), (480, 360))[seed % 3], WORK / "call.mp4"
            counts += _score(path, call(path, clips, layouts, tile, columns), tile, columns)
        figures[f"{source}{layout.__name__}"] = dict(counts)
    return figures


def _filmed(portrait, random, frames=64):
    """A photograph as a camera sees it: with noise, and in half the cases held in the hand."""
    side, shake = int(random.integers(130, 400)), random.choice([0, 0.5])
    picture = Image.open(portrait).convert("RGB").resize((side, side))
    places = 40 + np.cumsum(random.normal(0, shake, (frames, 2)), 0)
    for x, y in places:
        moved = picture.transform((480, 480), Image.AFFINE, (1, 0, -x, 0, 1, -y), Image.BILINEAR)
        yield (np.asarray(moved) + random.normal(0, 4, (480, 480, 1))).clip(0, 255).astype("u1")


def photographs():
    """Two seconds of a person beside a portrait. The person should be followed, and alone."""
    random, right = np.random.default_rng(0), Counter()
    unseen = [_as_tile(DATA / name) for name in UNSEEN]
    portraits = sorted(DATA.glob("portraits/*/*.jpg"))
    for n in range(4 * len(UNSEEN) + 24):
        source = "unseen" if n < 4 * len(UNSEEN) else "actors"
        people = unseen if source == "unseen" else _actors(random)
        clip = looped(people[n % len(people)], random.integers(100))
        wall = _filmed(random.choice(portraits), random)
        frames = [scene((960, 480), (clip(k), 0, 60), (p, 480, 0)) for k, p in enumerate(wall)]
        options = {"crf": "23", "preset": "veryfast", "threads": "1"}
        track = pg.extract(encode(WORK / "poster.mp4", frames, options=options), appearance=False)
        right["scenes"] += 1
        right["followed"] += (person := int(np.nanmax(track["x_30"]) < 480))
        right["alone"] += person and track.metadata["others"] == 0
    return dict(right)


def _shown_at(clip, frames, chosen):
    """Whether the person who is followed by default has a face in each of the `chosen` frames."""
    options = {"crf": "23", "preset": "veryfast", "threads": "1"}
    path = encode(WORK / "dissolve.mp4", [clip(n) for n in range(frames)], options=options)
    return pg.extract(path, appearance=False).found[chosen]


def dissolves():
    """One face fades into another, which should end the track, or into other light."""
    random, counts = np.random.default_rng(1), Counter()
    people = [_as_tile(DATA / name) for name in UNSEEN] + _actors(random)
    people = [[resized(picture, 320, 240) for picture in pictures] for pictures in people]
    for _ in range(2 * SCENES):
        pair, length = random.choice(len(people), 2, replace=False), random.choice([8, 15, 30, 60])
        old, new = (looped(people[n], random.integers(50)) for n in pair)
        found = _shown_at(fading(old, new, 60, length), 120 + length, slice(68 + length, None))
        counts.update(dissolves=1, parted=int(not found.any()))
    for pictures, gain in itertools.product(people, LIGHTS):
        old = looped(pictures[:60])
        new = looped([(picture * np.float32(gain)).clip(0, 255) for picture in pictures[:60]])
        found = _shown_at(fading(old, new, 48, 24), 128, slice(72, None))
        counts.update(lights=1, kept=int(found.mean() > 0.9))
    return dict(counts)


def crowds():
    """One person and four in pictures of one size, and the memory of a call as it grows longer."""
    clips = [looped(pictures) for pictures in _actors(np.random.default_rng(0))]
    random, tile, videos = np.random.default_rng(1), (480, 360), {}
    orders = (random.permutation([0, 1, 2, 3, None, None]).tolist()[:4] for _ in range(6))
    cases = {
        "one": ([(600, [0, None, None, None])], 5),
        "four": ([(600, [0, 1, 2, 3])], 5),
        "6 minutes": (changing := [(100, order) for order in orders], 18),
        "60 minutes": (changing, 180),
    }
    for name, (layouts, times) in cases.items():
        videos[name] = WORK / f"call of {name}.mp4"
        if not videos[name].exists():
            call(WORK / "call.mp4", clips, layouts, tile, 2)
            repeat(WORK / "call.mp4", videos[name], times)

    def extract(name, face="all"):
        options = "-o", fresh("people"), "--face", face, "--device", "cpu"
        return command(*PADMA, "extract", videos[name], *options)

    times = {"one": lambda: extract("one", "largest"), "four": lambda: extract("four")}
    return in_turns(times, 3) | {name: extract(name) for name in ("6 minutes", "60 minutes")}
