"""Draws the README's picture from synthetic videos: `python docs/picture.py`."""

import tempfile
from pathlib import Path

import av
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import padma_gpu as pg

BLUE, SHOWN = "#0072b2", "synthetic-01-03.mp4"
COLUMNS = ["path", "usable_share", "smile_mean", "smile_count"]


def draw(folder: Path) -> None:
    pg.make_synthetic_study(folder, subjects=1, affects=2, segments=3, frames=300, size=(480, 480))
    result = pg.describe(folder / "videos", folder / "out")
    tracks = folder / "out/tracks"
    pg.overlay(folder / "videos" / SHOWN, folder / "seen.mp4", tracks=tracks, picture=False)
    measures = pd.read_csv(next(folder.rglob(f"{SHOWN}.measures.csv")))
    with av.open(folder / "seen.mp4") as video:
        frames = [frame.to_image() for frame in video.decode(video=0)]

    figure = Figure(figsize=(8.4, 3.1), dpi=100, layout="constrained")
    axes = figure.subplot_mosaic([["face", "line"], ["face", "table"]], width_ratios=[1, 1.9])
    axes["face"].imshow(frames[measures["smile"].idxmax()])
    axes["face"].set_title("A synthetic face, tracked", loc="left")

    line = axes["line"]
    line.plot(measures["time"], measures["smile"], color=BLUE)
    smiles = result.events.query("event == 'smile'")
    for smile in smiles[smiles["path"].str.endswith(SHOWN)].itertuples():
        line.axvspan(smile.start, smile.end, color=BLUE, alpha=0.15, linewidth=0)
    line.set(ylim=(0, 1), xlim=(0, 10), ylabel="smile")
    line.xaxis.set_major_formatter("{x:.0f} s")
    line.spines[["top", "right"]].set_visible(False)
    line.set_title("Measures in every frame, and events", loc="left")

    rows = [
        [Path(path).name, f"{usable:.2f}", f"{mean:.2f}", f"{count:.0f}"]
        for path, usable, mean, count in result.summary[COLUMNS].to_numpy()
    ]
    table = axes["table"].table(
        rows, colLabels=COLUMNS, colWidths=[3, 2, 2, 2], bbox=(0, 0, 1, 1), edges="B"
    )
    table.auto_set_font_size(False)
    table.set_fontsize(9)
    axes["table"].set_title("A row for each video", loc="left")
    axes["table"].set_axis_off()
    axes["face"].set_axis_off()

    figure.savefig(folder / "picture.png")
    picture = Image.open(folder / "picture.png").convert("RGB")
    picture.save(Path(__file__).with_name("picture.webp"), quality=88)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
