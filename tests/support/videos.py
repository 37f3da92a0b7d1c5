"""Making test videos from pictures."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image


def pictures_of(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def encode(path, pictures, codec="libx264", pixels="yuv420p", times=None, options=None, **more):
    """`more`: container, muxing (its options), rotation, mirror, aspect, colour (space, range)."""
    options = {"crf": "14", "preset": "ultrafast"} if options is None else options
    with av.open(str(path), "w", more.get("container"), options=more.get("muxing", {})) as out:
        stream = out.add_stream(codec, 30, options)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = pixels, 0 if "crf" in options else 8_000_000
        unit = Fraction(1, 30 if times is None else 1000)
        stream.codec_context.time_base = unit
        if "rotation" in more:
            stream.set_display_rotation(more["rotation"], hflip=more.get("mirror", False))
        if "aspect" in more:
            stream.codec_context.sample_aspect_ratio = more["aspect"]
        space, extent = more.get("colour", (5, 2 if pixels.startswith("yuvj") else 1))
        if pixels.startswith("yuv"):
            stream.codec_context.colorspace, stream.codec_context.color_range = space, extent
        for n, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            if pixels.startswith("yuv"):
                frame = frame.reformat(format=pixels, dst_colorspace=space, dst_color_range=extent)
            frame.pts, frame.time_base = n if times is None else round(times[n] * 1000), unit
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return path


def at_rate(source, path, rate):
    """A video encoded again, with the picture that is on show at each tick of `rate` a second."""
    with av.open(source) as container:
        frames = [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]
    times = np.array([time for time, _ in frames]) - frames[0][0]
    ticks = np.arange(int(times[-1] * rate + 0.5) + 1) / rate
    shown = times.searchsorted(ticks + 0.005) - 1
    options = {"crf": "20", "preset": "veryfast", "threads": "1"}
    return encode(path, [frames[n][1] for n in shown], times=ticks, options=options)


def resized(picture, width, height):
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.LANCZOS))


def scene(size, *faces):
    """A grey picture with each (picture, left, top) pasted on it."""
    canvas = Image.new("RGB", size, (120, 120, 120))
    for picture, left, top in faces:
        canvas.paste(Image.fromarray(picture), (left, top))
    return np.asarray(canvas)


def error(landmarks, reference):
    """Each frame's mean distance over points 17 to 67, as a share of the eyes' outer span."""
    span = np.linalg.norm(reference[:, 36, :2] - reference[:, 45, :2], axis=1)
    return np.linalg.norm((landmarks - reference)[:, 17:, :2], axis=2).mean(1) / span
