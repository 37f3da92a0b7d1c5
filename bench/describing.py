"""`padma describe` for speed on synthetic tracks, and for steady counts on real faces."""

import numpy as np
from harness import DATA, PADMA, WORK, command, fresh, in_turns

import padma_gpu as pg
from tests.support import behaviour
from tests.support.studies import read_table, write_table
from tests.support.videos import at_rate

FRAMES, FPS = 800_000, 30
CASES = {
    "4 recordings": (4, ()),
    "4 recordings, `--bin 1`": (4, ("--bin", 1)),
    "2,000 clips": (2000, ()),
}


def _study(count):
    """A table of `count` noisy tracks, 20 to a person, and how many events were planted."""
    (folder := fresh("describe")).mkdir()
    rng, rows, planted = np.random.default_rng(0), [], 0
    times = np.arange(FRAMES // count) / FPS
    for n in range(count):
        if n % 20 == 0:
            rest = behaviour.resting(rng)
        acts = behaviour.script(rng, times[-1])
        signals = behaviour.noisy(behaviour.perform(acts, times, rest), rng)
        path = behaviour.save(folder / f"{n}.parquet", times, signals)
        rows.append({"path": path.name, "subject": n // 20, "condition": "abcd"[n % 4]})
        planted += sum(act.kind in behaviour.EVENTS for act in acts)
    return write_table(folder / "study.csv", rows), planted


def describe():
    """800,000 frames that have been tracked already."""
    figures = {}
    for name, (count, options) in CASES.items():
        table, planted = _study(count)

        def run(table=table, options=options):
            return command(*PADMA, "describe", table, "-o", fresh("described"), *options)

        figures[name] = in_turns({name: run}, 3)[name] | {
            "planted": planted,
            "found": len(read_table(WORK / "described/events.csv")),
            "report_mb": round((WORK / "described/report.html").stat().st_size / 1e6, 2),
        }
    fresh("describe")
    return figures


def frame_rates():
    """The acted clips' events, as they are and encoded again at each rate."""
    table = DATA / "acted-emotions/study.csv"
    counted = [f"{event}_count" for event in behaviour.EVENTS]
    original = pg.describe(table, fresh("rates")).summary[counted]
    counts = {"original": original}
    for rate in (15, 30, 60):
        (folder := fresh(f"rates/{rate}") / "videos").mkdir(parents=True)
        rows = read_table(table)
        for row in rows:
            at_rate(table.parent / row["path"], folder.parent / row["path"], rate)
        copy = write_table(folder.parent / "study.csv", rows)
        counts[str(rate)] = pg.describe(copy, folder.parent / "out").summary[counted]
    return {
        event: {
            name: {
                "count": int(each[column].sum()),
                "clips_alike": int((each[column] == original[column]).sum()),
            }
            for name, each in counts.items()
        }
        for event, column in zip(behaviour.EVENTS, counted, strict=True)
    }
