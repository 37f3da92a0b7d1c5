import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support, roc_curve

from padma_gpu.affect import metrics

TABLE_7 = [
    [0, 0, 1, 0, 0, 0, 0, 0],
    [0, 27, 5, 0, 0, 0, 0, 0],
    [0, 6, 58, 16, 4, 1, 1, 1],
    [0, 4, 9, 66, 2, 0, 1, 0],
    [0, 0, 4, 1, 7, 0, 1, 0],
    [0, 1, 1, 1, 0, 16, 0, 1],
    [0, 1, 0, 1, 1, 3, 9, 1],
    [0, 0, 5, 2, 1, 0, 1, 15],
]


def test_the_papers_table_7():
    truth, predicted = (np.repeat(index.ravel(), np.ravel(TABLE_7)) for index in np.indices((8, 8)))
    counts = metrics.confusion(np.eye(8, dtype=bool)[truth], predicted)
    summary = metrics.summary(counts, counts.sum(1))
    assert summary == {"accuracy": 0.72, "chance": 87 / 275, "n": 275, "unpredicted": 0}
    pooled = metrics.averages(counts[None], list("NHIBSDFA"))["pooled"]
    assert pooled["f1"] == pytest.approx(0.718, abs=5e-4)
    printed = {
        "precision": [None, 0.69, 0.70, 0.76, 0.47, 0.80, 0.69, 0.83],
        "recall": [0, 0.84, 0.67, 0.80, 0.54, 0.80, 0.56, 0.63],
        "f1": [0, 0.76, 0.68, 0.78, 0.50, 0.80, 0.62, 0.71],
    }
    for name, values in printed.items():
        assert [own[name] for own in pooled["per_affect"].values()] == pytest.approx(
            values, abs=0.0051
        )


@pytest.mark.parametrize("seed", range(5))
def test_both_averages_against_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    people = [(rng.integers(4, size=n), rng.integers(-1, 4, size=n)) for n in (5, 30, 60)]
    counts = np.stack([metrics.confusion(np.eye(4, dtype=bool)[t], p) for t, p in people])
    got, options = metrics.averages(counts, list("abcd")), {"labels": range(4), "zero_division": 0}
    pooled = precision_recall_fscore_support(*np.hstack(people), average="weighted", **options)
    each = np.array([precision_recall_fscore_support(t, p, **options) for t, p in people])
    for n, name in enumerate(("precision", "recall", "f1")):
        assert got["pooled"][name] == pytest.approx(pooled[n])
        weighted = np.average(each[:, n], axis=0, weights=each[:, 3]).mean()
        assert got["subject_weighted"][name] == pytest.approx(weighted)


def test_any_of_several_affects_is_right_and_no_answer_is_wrong():
    truth = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]], bool)
    counts = metrics.confusion(truth, np.array([1, 2, -1]))
    assert counts.tolist() == [[0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize("seed", range(5))
def test_accuracy_at_equal_error_rate(seed):
    rng = np.random.default_rng(seed)
    positive = rng.random(400) < 0.3
    margin = (rng.normal(size=400) + 1.5 * positive).round(1)
    alarms, hits, _ = roc_curve(positive, margin)
    expected = 1 - np.interp(0, alarms - (1 - hits), alarms)
    assert metrics.equal_error_accuracy(positive, margin) == pytest.approx(expected)
    assert metrics.equal_error_accuracy(positive, margin * np.nan) == 0
    assert metrics.equal_error_accuracy(positive, positive * 1.0) == 1


@pytest.mark.parametrize(("right", "count"), [(13, 14), (14, 14), (9, 12), (0, 5), (1, 6)])
def test_a_small_studys_interval_is_the_exact_one(right, count):
    low, high = metrics.interval((np.arange(count) < right) * 1.0, np.ones(count), 0)
    exact = stats.binomtest(right, count).proportion_ci()
    assert [low, high] == pytest.approx([exact.low, exact.high])


def test_interval_and_sign_test_against_scipy():
    right = np.arange(200) < 130
    expected = stats.binom.ppf([0.025, 0.975], 200, 0.65) / 200  # each group of three is one case
    assert metrics.interval(right * 3.0, np.full(200, 3), 0) == pytest.approx(expected, abs=0.011)
    assert metrics.sign_test(9, 2) == pytest.approx(
        stats.binomtest(9, 11, alternative="greater").pvalue
    )
    assert metrics.sign_test(0, 0) == 1
