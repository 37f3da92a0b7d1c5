"""Which recordings a person should look at before trusting their numbers."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from padma_gpu.description.rows import Fault
from padma_gpu.description.summary import Summary, flawed_seconds, pooled
from padma_gpu.features.flaws import in_words
from padma_gpu.files.study import Row
from padma_gpu.report.description.contents import Doubt
from padma_gpu.report.style import counted

_USABLE, _FLAWED = 0.8, 0.05  # of the time
_TURNED = 30  # degrees
_BLINKS = (2, 60)  # a minute, outside which the eyes may not have been seen well
_BLINKS_JUDGED_AFTER = 120  # usable seconds


def find_doubts(
    rows: list[Row],
    described: Mapping[Row, Summary | Fault],
    metadata: Mapping[Any, dict[str, Any]],
) -> list[Doubt]:
    """The least usable first. `metadata` has each track's, by its source's key."""
    doubts, recordings = [], defaultdict(list)
    for row in rows:
        if isinstance(summary := described[row], Fault):
            name = f"{row_name(row)}, row {row.number}" if row.number else row_name(row)
            doubts.append(Doubt(name.removeprefix(", "), None, [summary.cause]))
        else:
            recordings[row.source.key].append((row, summary))
    for key, pairs in recordings.items():
        summaries = [summary for _, summary in pairs]
        usable = sum(float(each.usable.sum()) for each in summaries)
        share = usable / sum(each.seconds for each in summaries)
        if causes := _causes(summaries, usable, share, metadata[key]):
            doubts.append(Doubt(row_name(pairs[0][0]), share, causes))
    return sorted(
        doubts, key=lambda doubt: -1 if doubt.usable_share is None else doubt.usable_share
    )


def row_name(row: Row) -> str:
    """With no whole path, because a report is passed on."""
    name = str(row.source.name)
    if not row.source.name.parts:  # an invalid row has only its cell
        name = PureWindowsPath(row.path).name
    return name if row.source.face == "largest" else f"{name} ({row.source.face})"


def _causes(
    summaries: list[Summary], usable: float, share: float, metadata: dict[str, Any]
) -> list[str]:
    causes = [summaries[0].fault.cause] if summaries[0].fault.cause else []
    flaws, seconds = flawed_seconds(summaries), sum(each.seconds for each in summaries)
    if not usable and not any(flaws.values()):
        causes.append("no face")
    elif share < _USABLE:
        causes.append("much of it has no usable face")
    elif empty := sum(not each.usable.any() for each in summaries):
        causes.append(f"no usable face in {empty} of its {len(summaries)} rows")
    if any(flaws.values()) and (causes or sum(flaws.values()) > _FLAWED * seconds):
        causes.append(f"flawed: {in_words(flaws, seconds)}")
    if metadata.get("doubt"):
        causes.append(metadata["doubt"])
    if metadata["others"]:
        causes.append(f"{counted(metadata['others'], 'other face')} seen")
    figures = pooled(summaries)
    if (turn := max(abs(figures.get(f"{name}_mean", 0)) for name in ("pitch", "yaw"))) > _TURNED:
        causes.append(f"the head is turned {turn:.0f}° from the camera on average")
    blinks = figures.get("blink_per_minute", _BLINKS[0])
    if usable >= _BLINKS_JUDGED_AFTER and not _BLINKS[0] <= blinks <= _BLINKS[1]:
        causes.append(f"{blinks:.1f} blinks a minute is unusual")
    return causes
