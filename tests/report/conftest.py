import numpy as np
import pytest

import padma_gpu as pg
from tests.report.support import LONG, SUBJECTS, face_study
from tests.support.studies import read_table, save_track, write_table


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """The table of a study with awkward names, a lost file, and a row with no label."""
    more = [
        {"path": "gone.mp4", "subject": SUBJECTS[0], "affect": "喜び"},
        {"path": "0-0.parquet", "subject": SUBJECTS[0], "affect": "", "start": 1, "end": 2.5},
    ]
    return face_study(tmp_path_factory.mktemp("awkward"), more=more)


@pytest.fixture(scope="session")
def evaluated(awkward):
    """Its evaluation by two methods, with both learning curves and a comparison of clusters."""
    out = awkward.parent / "out"
    result = pg.evaluate(awkward, out, method=["fused", "vmil"], folds=3)
    pg.learning_curve(awkward, out, method="fused", sizes=[3, 6], repeats=1)
    pg.learning_curve(awkward, out, method="fused", over="subjects", repeats=1)
    pg.compare_clusters(awkward, out, clusters=[8], folds=2, n_clusters=12, n_init=1)
    return result


@pytest.fixture(scope="session")
def out(evaluated):
    return evaluated.written[0].parent


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    """An evaluation with long names, one wrong label, and four people who cannot be tested."""
    folder = tmp_path_factory.mktemp("troubled")
    affects = ["calm", LONG.format("glad"), LONG.format("sad")]
    rows = read_table(face_study(folder, [LONG.format(f"P{n}") for n in (1, 2, 3)], affects, 4))
    rows[0]["affect"] = affects[1]
    noise = np.random.default_rng(0).normal(size=(30, 20))
    paths = {
        "flat": save_track(folder / "flat.parquet", noise),
        "faceless": save_track(folder / "faceless.parquet", noise * np.nan),
        "gone": "gone.mp4",
        "typo": "typo.mp4",
    }
    rows += [{"path": paths[who], "subject": LONG.format(who), "affect": "calm"} for who in paths]
    rows[-1]["start"] = "soon"
    return pg.evaluate(write_table(folder / "study.csv", rows), folder / "out", folds=4)


@pytest.fixture(scope="session")
def rated(tmp_path_factory):
    """An evaluation of a rating, in which one person's only recording is lost."""
    folder = tmp_path_factory.mktemp("rated")
    rows = [
        {"path": row["path"], "subject": row["subject"], "<i>pain": 3 * (n % 3) + n // 9}
        for n, row in enumerate(read_table(face_study(folder)))
    ]
    rows.append({"path": "gone.mp4", "subject": "lost", "<i>pain": 1})
    table = write_table(folder / "study.csv", rows)
    return pg.evaluate(table, folder / "out", rating="<i>pain", folds=3)
