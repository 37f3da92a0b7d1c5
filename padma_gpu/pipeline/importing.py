"""Writing the tables for a licensed data set that the user holds."""

from pathlib import Path

from padma_gpu.errors import InputError
from padma_gpu.files import datasets
from padma_gpu.files.tables import write_rows
from padma_gpu.options import Extraction, check_choice
from padma_gpu.pipeline.outcome import Progress, Result, silent

_READERS = {"unbc": datasets.unbc, "disfa": datasets.disfa, "bp4d": datasets.bp4d}


def import_dataset(
    name: str, root: str | Path, out: str | Path, *, fps: float = 25.0, progress: Progress = silent
) -> Result:
    """Write `out/units.csv` and its files of codes; for UNBC also `out/study.csv` and its truth.

    `fps` is the rate given to folders of frames. Nothing under `root` is changed.
    """
    check_choice("data set", name, tuple(_READERS))
    Extraction(fps=fps)
    out, result, units, study = Path(out), Result(), [], []
    readers = list(_READERS[name](Path(root).absolute()))
    for n, read in enumerate(readers):
        progress("Reading labels", n / len(readers), 0)
        try:
            take = read()
        except InputError as error:
            result.fail(str(error))
            continue
        row = {"path": str(take.path), "subject": take.subject}
        rate = {"fps": fps} if take.path.is_dir() else {}
        units.append({**row, "labels": f"codes/{take.name}.csv", **rate})
        write_rows(out / f"codes/{take.name}.csv", take.codes, ["frame"])
        if take.affect and take.frames:
            study.append({**row, "affect": take.affect, "truth": f"truth/{take.name}.csv", **rate})
            write_rows(out / f"truth/{take.name}.csv", datasets.intervals(take.frames, fps))
    if not units:
        raise InputError("\n".join(result.errors) or f"{root}: holds no recording of {name}")
    for file, rows in (("study.csv", study), ("units.csv", units)):
        if rows:
            write_rows(out / file, rows)
            result.written.append(out / file)
    return result
