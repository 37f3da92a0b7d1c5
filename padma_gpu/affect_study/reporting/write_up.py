"""The methods paragraph of a report, which says what this very run did."""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.features.measures import EXPRESSIONS
from padma_gpu.report.contents import WriteUp
from padma_gpu.report.findings import chance_of
from padma_gpu.report.style import counted, folds_in_words, in_a_list, number, percent

# As in CITATION.cff.
_HUANG = (
    "Huang, M. X., Ngai, G., Hua, K. A., Chan, S. C. F., & Leong, H. V. (2016). Identifying "
    "user-specific facial affects from spontaneous expressions with minimal annotation. IEEE "
    "Transactions on Affective Computing."
)
_GIRARD = (
    "Girard, J. M., Cohn, J. F., Jeni, L. A., Lucey, S., & De la Torre, F. (2015). How much "
    "training data for facial action unit detection? 11th IEEE International Conference on "
    "Automatic Face and Gesture Recognition."
)
_MEDIAPIPE = "Google. MediaPipe (Version 0.10.21) [Computer software]."
_LIBRARIES = {"torch": "PyTorch", "numpy": "NumPy", "scipy": "SciPy"}
_LANDMARKERS = {
    "mesh": "MediaPipe's face detectors and face mesh (Google, version 0.10.21)",
    "fan": "the FAN network of the face-alignment package",
    "openface": "OpenFace",
}
_COMPARED = {
    "vmil": "vMIL, a support vector machine on each feature's most extreme value in a segment",
    "smil": "sMIL, a support vector machine on clusters of a segment's frames, which vote",
}


def write_up(corpus: Corpus, metrics: dict[str, Any]) -> WriteUp:
    settings, methods = metrics["settings"], metrics["methods"]
    sentences = [
        _software(settings),
        _landmarks(corpus, settings),
        *(_method(name, corpus, metrics) for name in methods),
        _protocol(metrics),
        _borrowing(metrics),
        _adaptation(metrics),
        _tested(metrics),
        _baselines(metrics),
        _rating_result(metrics) if metrics["rating"] else _affect_result(metrics),
    ]
    references = [
        *([_GIRARD] if any("Girard" in sentence for sentence in sentences) else []),
        *([_MEDIAPIPE] if corpus.landmarker == "mesh" else []),
        _HUANG,
        f"The padma-gpu project. padma-gpu (Version {settings['release']}) [Computer software].",
    ]
    return WriteUp(" ".join(filter(None, sentences)), references)


def _software(settings: dict[str, Any]) -> str:
    versions = [f"Python {platform.python_version()}"]
    for package, title in _LIBRARIES.items():
        try:
            versions.append(f"{title} {version(package)}")
        except PackageNotFoundError:  # a build from source may have no record of itself
            continue
    device = "a GPU" if settings["device"] == "cuda" else "a CPU"
    return (
        f"Faces were analysed with padma-gpu {settings['release']} ({', '.join(versions)}) on "
        f"{device}, with random seed {settings['seed']}."
    )


def _landmarks(corpus: Corpus, settings: dict[str, Any]) -> str:
    tool = _LANDMARKERS.get(corpus.landmarker or "", corpus.landmarker)
    found = f"were found with {tool}" if tool else "were read from files"
    frames = sum(len(segment.times) for segment in corpus.segments)
    used = sum(int(segment.found.sum()) for segment in corpus.segments)
    left_out = (
        "no face" if settings["keep_flawed"] else "no face or a flaw, such as a covered face,"
    )
    return (
        f"In each frame, 68 landmarks {found}, aligned to a frontal template, and reduced to 20 "
        f"distances and angles (Huang et al., 2016). Frames with {left_out} were left out "
        f"({frames - used:,} of {frames:,})."
    )


def _method(name: str, corpus: Corpus, metrics: dict[str, Any]) -> str:
    settings = metrics["settings"]
    if name == "fused":
        how = f"padma-gpu's fused method, a regularised linear model of {_seen(corpus)}"
    elif name == "amil":
        how = (
            f"AMIL (Huang et al., 2016), which clusters frames (k-means, up to "
            f"{settings['n_clusters']} clusters, {counted(settings['n_init'], 'start')}, "
            f"{'with' if settings['merge'] else 'without'} merging) and weighs the sequences of up "
            f"to {settings['max_gesture']} clusters that occur at least "
            f"{counted(settings['min_support'], 'time')}"
        )
    else:
        how = f"{_COMPARED[name]} (Huang et al., 2016)"
    if name != metrics["method"]:
        return f"On the same folds, this was compared with {how}."
    if metrics["rating"]:
        return f"Each segment's rating of {metrics['rating']} was predicted by {how}."
    affects = counted(len(metrics["confusion"]["affects"]), "affect")
    return f"Each segment was labelled as showing one of {affects} by {how}."


def _seen(corpus: Corpus) -> str:
    """What the fused method had to go on."""
    extras = corpus.data.segments.extras
    measures = {name for extra in extras for name in extra.measures}
    parts = ["those features", "head pose"]
    parts += ["expression strengths"] if measures & set(EXPRESSIONS) else []
    parts += ["the landmark files' own measures"] if measures - set(EXPRESSIONS) else []
    parts.append("their movement")
    textured = [extra.appearance is not None for extra in extras]
    if any(textured):
        where = "" if all(textured) else ", where the pictures were at hand"
        parts.append(f"SIFT texture at the landmarks (after Girard et al., 2015){where}")
    return in_a_list(parts)


def _protocol(metrics: dict[str, Any]) -> str:
    if metrics["protocol"] == "dependent":
        scheme = "user-dependent: a segment was tested by a model of the same person's others"
    else:
        scheme = "user-independent: a person was tested by a model of other people"
    return f"Cross-validation was {scheme}. {folds_in_words(metrics)}"


def _borrowing(metrics: dict[str, Any]) -> str:
    if not (count := metrics["methods"].get("fused", {}).get("borrowers")):
        return ""
    return (
        f"The fused models of {counted(count, 'participant')} also drew on the labelled segments "
        "of other participants, but never on the segments that were being tested."
    )


def _adaptation(metrics: dict[str, Any]) -> str:
    if not (share := metrics["methods"].get("fused", {}).get("adapting_share")):
        return ""
    some = "" if share == 1 else f" in {share:.0%} of the folds"
    return (
        f"The fused model was adapted to each held-out person{some}, from that person's segments "
        "without their labels, unless they seemed to show mostly one affect."
    )


def _tested(metrics: dict[str, Any]) -> str:
    people = counted(len(metrics["per_subject"]), "participant")
    text = f"The test covered {counted(metrics['n'], 'segment')} of {people}"
    if (lost := metrics["unpredicted"]) and not metrics["rating"]:
        text += f", of which {lost:,} got no prediction and counted as wrong"
    if skipped := metrics["skipped"] + (metrics["unpredicted"] if metrics["rating"] else 0):
        text += f"; {skipped:,} more could not be tested"
    return f"{text}. {_intervals(metrics)}"


def _intervals(metrics: dict[str, Any]) -> str:
    bootstrap = "Intervals are 95% bootstrap intervals over the units held out"
    if metrics["rating"]:
        between = ", or over participants for r between them" if metrics["pearson_between"] else ""
        return f"{bootstrap}{between}."
    if metrics["accuracy"] in (0, 1) or metrics["held_out"]["groups"] == metrics["n"]:
        return "Intervals are exact 95% binomial intervals over the units held out."
    return f"{bootstrap}, widened to the exact binomial interval where that reached further."


def _baselines(metrics: dict[str, Any]) -> str:
    whose = "each person's" if metrics["drift_baseline"] else "the"
    usual = "mean rating" if metrics["rating"] else "commonest affect"
    drift = "one that copies the nearest training segment" if metrics["drift_baseline"] else ""
    baselines = [
        f"guessing {whose} {usual} (chance)",
        *([f"{drift} (drift)"] if drift else []),
        "one that knows only each recording's light, colour, framing, size and rate (conditions)",
    ]
    tests = "t-tests, on the units held out," if metrics["rating"] else "sign tests"
    return (
        f"The baselines never saw the face: {'; '.join(baselines[:-1])}; and {baselines[-1]}. "
        f"The p values are from one-sided {tests} against them."
    )


def _against(metrics: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    cells = []
    for name in names:
        if own := metrics[f"{name}_baseline"]:
            score = number(own["mae"], ".3g") if "mae" in own else percent(own["accuracy"])
            p = "p < 0.001" if own["p"] < 0.001 else f"p = {own['p']:.3f}"
            cells.append(f"{score} for {name} ({p})")
    return cells


def _affect_result(metrics: dict[str, Any]) -> str:
    span = " to ".join(map(percent, metrics["interval"]))
    others = [f"{percent(chance_of(metrics))} for chance"]
    others += _against(metrics, ("drift", "conditions"))
    return f"Accuracy was {percent(metrics['accuracy'])} ({span}), against {in_a_list(others)}."


def _rating_result(metrics: dict[str, Any]) -> str:
    def figure(name: str, form: str = ".2f") -> str:
        span = " to ".join(number(limit, form) for limit in metrics["intervals"][name])
        return f"{number(metrics[name], form)} ({span})"

    others = in_a_list(_against(metrics, ("chance", "drift", "conditions")))
    text = f"The mean absolute error was {figure('mae', '.3g')}, against {others}."
    kinds = {
        "pearson_within": "Pearson's r within participants",
        "pearson_between": "r between their means",
        "ccc": "the overall concordance (CCC)",
    }
    known = [f"{kinds[name]} was {figure(name)}" for name in kinds if metrics[name] is not None]
    said = in_a_list(known)
    return f"{text} {said[0].upper()}{said[1:]}." if known else text
