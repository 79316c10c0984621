"""Evidence that does not fit the story, or that was given twice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .causes import DEPLOY
from .changes import Change, late_changes
from .chronology import Chronology
from .model import rfc3339

LATE_DEPLOY = "contradiction-deploy-after-incident"
EARLY_RECOVERY = "contradiction-recovery-before-incident"


class Contradiction(NamedTuple):
    id: str
    description: str
    severity: str
    evidence_refs: tuple[str, ...]


def find_contradictions(chronology: Chronology, changes: Sequence[Change]) -> list[Contradiction]:
    found = []
    if chronology.first_symptom and chronology.onset:
        symptom, onset = chronology.first_symptom.id, rfc3339(chronology.onset)
        if late := [change.item for change in late_changes(changes, chronology.onset) if change.cause == DEPLOY]:
            text = f"A release at {rfc3339(late[0].time)} came after the onset at {onset}, so it did not start this."
            found.append(Contradiction(LATE_DEPLOY, text, "high", (symptom, *(item.id for item in late))))
        early = [i for i, read in chronology.observations if read.recovered and i.dated and i.time < chronology.onset]
        if early:
            text = (
                f"Recovery is reported at {rfc3339(early[0].time)}, before the onset at {onset}. "
                "Check the time zones, or whether these are two incidents."
            )
            found.append(Contradiction(EARLY_RECOVERY, text, "medium", (symptom, *(item.id for item in early))))
    for copy, original in chronology.duplicates:
        text = f"{copy.id} repeats {original.id} and is counted once."
        found.append(Contradiction(f"contradiction-duplicate-{copy.id}", text, "low", (original.id, copy.id)))
    return found
