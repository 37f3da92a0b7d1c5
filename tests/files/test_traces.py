import numpy as np
import pytest

from padma_gpu.errors import InputError
from padma_gpu.files.traces import read_ratings


@pytest.mark.parametrize("title", ["", "Pilot\n"])  # a title rules out the quick way of reading
@pytest.mark.parametrize(("delimiter", "point"), [(",", "."), ("\t", "."), (";", ",")])
def test_a_trace_is_the_same_however_it_is_read(tmp_path, title, delimiter, point):
    samples = np.random.default_rng(0).uniform((0, -3), (60, 3), (50, 2)).round(3)
    lines = ["Valence|frame|Time", *(f"{abs(v)}|{n}|{t}" for n, (t, v) in enumerate(samples))]
    text = title + "\r\n".join(lines).replace("|", delimiter).replace(".", point)
    (path := tmp_path / "trace.csv").write_text(text, "utf-8-sig", newline="")
    assert read_ratings(path, "valence").tolist() == sorted(abs(samples).tolist())


@pytest.mark.parametrize(
    ("row", "said"), [("-1,2", "not a time"), ("1,-999", "far off"), ("1,2,5", "more cells")]
)
def test_a_bad_sample_among_plain_numbers_is_named(tmp_path, row, said):
    (path := tmp_path / "trace.csv").write_text(f"time,valence\n0,1\n{row}\n")
    with pytest.raises(InputError, match=f"row 3: .*{said}"):
        read_ratings(path, "valence")


def test_nan_is_a_missing_rating(tmp_path):
    (path := tmp_path / "trace.csv").write_text("time,valence\n0,-1\n1,NaN\n2,\n")
    np.testing.assert_equal(read_ratings(path, "valence"), [[0, -1], [1, np.nan], [2, np.nan]])
