"""Writing the tables for a licensed data set that the user holds."""

from pathlib import Path

from padma_gpu.errors import InputError
from padma_gpu.files import datasets
from padma_gpu.files.tables import Table
from padma_gpu.notices import Progress, silent
from padma_gpu.options import check_choice
from padma_gpu.runs.origin import short_digest
from padma_gpu.runs.results import Result
from padma_gpu.runs.run import Run

_READERS = {"unbc": datasets.unbc, "disfa": datasets.disfa, "bp4d": datasets.bp4d}


def import_dataset(
    name: str, root: str | Path, out: str | Path, *, fps: float = 25.0, progress: Progress = silent
) -> Result:
    """Write `out/units.csv` and its files of codes; for UNBC also `out/study.csv` and its truth.

    `fps` is the rate given to folders of frames. Nothing under `root` is changed.
    """
    check_choice("data set", name, tuple(_READERS))
    with Run(
        out, progress, f"import {name} {short_digest(Path(root).resolve())}", device="cpu", fps=fps
    ) as run:
        readers, units, study = list(_READERS[name](Path(root).absolute())), [], []
        for n, read in enumerate(readers):
            progress("Reading labels", n / len(readers), 0)
            try:
                take = read()
            except InputError as error:
                run.fail(str(error))
                continue
            row = {"path": str(take.path), "subject": take.subject}
            rate = {"fps": fps} if take.path.is_dir() else {}
            codes, truth = f"codes/{take.name}.csv", f"truth/{take.name}.csv"
            units.append({**row, "labels": codes, **rate})
            run.folder.write(codes, Table(take.codes, ["frame"]).to_csv(), run.origin())
            if take.affect and take.frames:
                study.append({**row, "affect": take.affect, "truth": truth, **rate})
                run.folder.write(
                    truth, Table(datasets.intervals(take.frames, fps)).to_csv(), run.origin()
                )
        if not units:
            raise InputError(f"{root}: holds no recording of {name} that can be read")
        if study:
            run.write_table("study.csv", Table(study))
        run.write_table("units.csv", Table(units))
        return run.result(Result)
