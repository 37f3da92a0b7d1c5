"""Looking through the folders for all that there is of one person."""

import difflib
import os
from collections import Counter
from functools import partial
from pathlib import Path

from padma_gpu.files.answers import are_one_number
from padma_gpu.files.sheets import Cells
from padma_gpu.files.study import resolve
from padma_gpu.forgetting import results
from padma_gpu.forgetting.claims import real
from padma_gpu.forgetting.collected import plan_answers, plan_reassigned
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.mentions import Mentions
from padma_gpu.forgetting.models import plan_models
from padma_gpu.forgetting.ownership import Ownership, Whose
from padma_gpu.forgetting.plan import Edit, Kind, Plan
from padma_gpu.forgetting.recordings import OUTSIDE, plan_recordings, plan_tracks
from padma_gpu.forgetting.tables import Table, find_tables, without
from padma_gpu.notices import listed


class Survey:
    """It changes nothing."""

    def __init__(self, subject: str, folders: Folders) -> None:
        self.folders = folders
        self._tables, unreadable = find_tables(folders)
        self.owners = owners = Ownership(subject, folders, self._tables)
        self._of_people = {table.path for table in self._tables if table.names_people}
        self.everyone = {t.subject(cells) for t in self._tables for cells in t.rows.values()} - {""}
        self.mentions = Mentions(subject, owners.subjects, owners.recording_names(), self.everyone)
        self.plan = plan = Plan(subject, errors=list(folders.errors))
        plan.errors += [f"{cause}; rows of theirs may be left" for cause in unreadable.values()]
        of_others = {
            real(table.path)
            for table in self._tables
            if "path" in table.names or set(map(table.subject, table.rows.values())) - {subject, ""}
        }
        plan_recordings(plan, folders, owners, of_others, list(unreadable))
        plan_tracks(plan, folders, owners)
        results.plan_recordings_results(plan, folders, owners, of_others)
        plan_reassigned(plan, folders, owners)
        plan_answers(plan, folders)
        self._plan_rows()
        results.plan_reports(plan, folders, owners, self.mentions)
        plan_models(plan, folders, owners)
        results.plan_caches(plan, folders)
        self._plan_links()
        self._warn()

    def namesakes(self, likeness: float) -> list[str]:
        """Other subjects whose names are this much like theirs, letter case and zeros aside."""
        folded, others = (
            self.plan.subject.casefold(),
            self.everyone - {self.plan.subject, *self.owners.former},
        )
        return sorted(
            name
            for name in others
            if are_one_number(folded, name)
            or difflib.SequenceMatcher(None, folded, name.casefold()).ratio() >= likeness
        )

    def leftovers(self) -> list[Path]:
        """The files that still have their name, or a recording's, and are not in the plan."""
        others = {
            track.path
            for track in self.owners.tracks
            if self.owners.of_track(track) is Whose.OTHERS
        }
        others |= {path for path in self.owners.claims if self.owners.of_file(path) is Whose.OTHERS}
        return [
            path
            for path in self.folders.files
            if not self.plan.has_settled(path) and path not in others and self._mentions_them(path)
        ]

    def _mentions_them(self, path: Path) -> bool:
        name = "/".join(self.folders.name_of(path))
        if self.mentions.in_text(name) or self.mentions.in_file(path):
            return True
        # Numbers abound in results, in frames, and in tables that say who each row is.
        is_known = path in self._of_people or path.parent in self.owners.claims
        if is_known or not self.mentions.is_number or self.folders.is_result(path):
            return False
        return self.mentions.in_own_file(path, self.folders.within_root(path))

    def _is_theirs(self, table: Table, cells: Cells) -> bool:
        if subject := table.subject(cells):
            return subject in self.owners.subjects
        if not (typed := cells.get("path")) or "\0" in typed:
            return False
        if table.is_result:
            return self.owners.of_row(table, cells) is Whose.THEIRS
        return self._paths.get((table.path.parent, typed)) in self.plan.removals

    def _plan_rows(self) -> None:
        # Paths are followed now, since their links will be gone when the rows are removed.
        self._paths = {
            (table.path.parent, cells["path"]): real(resolve(table.path.parent, cells["path"]))
            for table in self._tables
            if "path" in table.names and not table.is_result
            for cells in table.rows.values()
            if not table.subject(cells) and "\0" not in cells["path"]
        }
        counts: Counter[Path] = Counter()
        for table in self._tables:
            counts[table.path] += sum(self._is_theirs(table, row) for row in table.rows.values())
        studies = {t.path for t in self._tables if "path" in t.names and not t.is_result}
        for path, count in (+counts).items():
            if path.is_symlink():  # one that leads to a table in the folders is edited there
                self.plan.kept |= {} if self.folders.holds(real(path)) else {real(path): OUTSIDE}
            elif path not in self.plan.removals:
                is_result = path not in studies and path.parent in self.folders.outputs
                what = f"{count:,} {'row' if count == 1 else 'rows'}"
                self.plan.edits[path] = Edit(
                    what, partial(without, path, self._is_theirs), is_result
                )

    def _plan_links(self) -> None:
        """A link to what is removed goes too, or its name would stay."""
        for link in self.folders.links:
            target = real(link)
            if target in self.plan.removals:
                self.plan.removals[link] = self.plan.removals[target]
            elif target.is_dir() and not self.folders.holds(target):
                self.plan.warnings.append(
                    f"{self.folders.shown(link)}: this link was not followed. To search it, name "
                    f"{os.fspath(target)} too."
                )

    def _warn(self) -> None:
        plan = self.plan
        if alike := self.namesakes(1):
            plan.warnings.append(f"{listed(alike)} is taken for another person, and is left")
        for name, is_sure in sorted(self.owners.former.items()):
            fate = "that goes too" if is_sure else f"if that is the same person, forget {name} too"
            plan.warnings.append(f"earlier results call them {name}; {fate}")
        may_have_rows = plan.errors or any(map(self.owners.names_them, self.owners.claims))
        if set(plan.removals.values()) - {Kind.CACHE} and not may_have_rows:
            plan.warnings.append(
                f"no study table in these folders has {plan.subject}, so no recording is removed; "
                "name the study's folder too"
            )
