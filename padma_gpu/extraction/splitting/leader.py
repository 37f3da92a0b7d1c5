"""Going through a split recording in order."""

from collections.abc import Iterator

from padma_gpu.extraction.splitting.member import Filed, Member, summary
from padma_gpu.extraction.splitting.parts import Split
from padma_gpu.face.following import STRETCH
from padma_gpu.face.tracking import Measured, Tracked, Tracker


class Leader(Member):
    """It stands in for the `plain` tracker, and yields the same. It may raise `IrregularError`."""

    def __init__(self, split: Split, plain: Tracker) -> None:
        super().__init__(split, plain)
        self.engine, self.watcher = plain.engine, plain.watcher
        self.landmarker, self.texture = plain.landmarker, plain.texture

    def __iter__(self) -> Iterator[Tracked]:
        for part in self.parts():
            filed = dict(zip(part[::STRETCH], self.split.collect(part) or (), strict=False))
            own = None
            for start in part[::STRETCH]:
                if start in filed and summary(self.watcher.memory) in filed[start].guesses:
                    own = self._current = None  # which lets go of the frames that it read ahead
                    yield self._take_over(filed[start])
                else:
                    own = own or self._track(start, part.stop)
                    yield next(own)

    def _track(self, start: int, stop: int) -> Iterator[Tracked]:
        tracker = self.tracker(Tracker, start, stop)
        tracker.watcher = self.watcher
        if start == 0:
            self.recording = tracker.recording
        return iter(tracker)

    def _take_over(self, filed: Filed) -> Tracked:
        owners = self.watcher.add(filed.followed, filed.glimpses)
        pieces = zip(owners, filed.columns, strict=True)
        return Tracked(filed.times, [Measured(owner, columns, None) for owner, columns in pieces])
