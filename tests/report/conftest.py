import pytest

import padma_gpu as pg
from tests.report.support import SUBJECTS, face_study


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
