"""The benchmark's videos: real face clips, scaled and encoded again as H.264."""

import itertools
import shutil

import av
from harness import DATA, WORK


def sources(faces):
    """The acted clips and the faceless one where they are at hand, and synthetic ones elsewhere."""
    if not faces:
        return [DATA / "clips/no_face.mp4"] if DATA.is_dir() else []
    if DATA.is_dir():
        return sorted((DATA / "acted-emotions/videos").glob("*.mp4"))
    import padma_gpu as pg

    return sorted(pg.make_synthetic_study(WORK / "synthetic").parent.glob("videos/*.mp4"))


def _person(path):
    return path.name.removeprefix("synthetic-")[:2]


def _pictures(paths):
    for path in itertools.cycle(paths):
        with av.open(path) as container:
            yield from container.decode(video=0)


def _encode(path, pictures, size, fps):
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", fps, {"preset": "medium", "crf": "23"})
        stream.width, stream.height = size
        for n, picture in enumerate(pictures):
            frame = picture.reformat(*size, "yuv420p")
            frame.pts, frame.time_base, frame.pict_type = n, 1 / stream.codec_context.rate, 0
            out.mux(stream.encode(frame))
        out.mux(stream.encode())


def repeat(source, target, times):
    """Play `source` over and over, without encoding it again."""
    with av.open(target, "w") as out:
        stream = None
        for turn in range(times):
            with av.open(source) as container:
                video = container.streams.video[0]
                stream = stream or out.add_stream_from_template(video)
                for packet in container.demux(video):
                    if packet.size:
                        packet.pts += turn * video.duration
                        packet.dts += turn * video.duration
                        packet.stream = stream
                        out.mux(packet)


def make(name, files, frames, size, faces=True, unique=4000, fps=30):
    """`files` videos of `frames` frames each. About `unique` frames differ; the rest repeat."""
    folder = WORK / f"{name}-{files}x{frames}"
    paths = [folder / f"{n:04}.mp4" for n in range(files)]
    if (folder / ".done").exists():
        return paths
    folder.mkdir(parents=True, exist_ok=True)
    clips, times = sources(faces), -(-frames // unique)
    people = [_pictures(list(own)) for _, own in itertools.groupby(clips, _person)]
    for n, path in enumerate(paths):
        pictures = people[n % len(people)]  # a track is of one person
        if n * frames >= unique:
            shutil.copy(paths[n % -(-unique // frames)], path)
        else:
            _encode(folder / "part.mp4", itertools.islice(pictures, frames // times), size, fps)
            repeat(folder / "part.mp4", path, times)
    (folder / "part.mp4").unlink()
    (folder / ".done").touch()
    return paths


def gallery(frames, tile=(480, 360), unique=600):
    """One video of a call in which four people are in view throughout."""
    from tests.support.calls import call, looped
    from tests.support.videos import pictures_of

    path = WORK / f"four-1x{frames}/0000.mp4"
    if not path.with_name(".done").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        firsts = [next(own) for _, own in itertools.groupby(sources(True), _person)]
        clips = [looped(pictures_of(clip)[12:]) for clip in (firsts * 4)[:4]]
        part, times = path.with_name("part.mp4"), -(-frames // unique)
        call(part, clips, [(frames // times, [0, 1, 2, 3])], tile, 2)
        repeat(part, path, times)
        part.unlink()
        path.with_name(".done").touch()
    return [path]
