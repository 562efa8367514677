"""What an import did or would do, and every reason that it cannot."""

from dataclasses import asdict, dataclass, field
from typing import Any

from inventory.common.errors import Refused
from inventory.common.formatting import one_line

SHOWN_CHARS = 60


@dataclass(frozen=True, slots=True)
class ImportProblem:
    """`source` is the file or the sheet, and `column` the heading as it is written there."""

    source: str
    row: int
    column: str
    value: str
    message: str

    def __str__(self) -> str:
        return f"{self.source}, row {self.row}, column {self.column} (“{self.shown_value}”): {self.message}"

    @property
    def shown_value(self) -> str:
        return one_line(self.value[:SHOWN_CHARS]) + "…" * (len(self.value) > SHOWN_CHARS)


@dataclass
class Changes:
    """`added` describes each new record, and `changed` each difference, by reference."""

    added: dict[str, str] = field(default_factory=dict)
    changed: dict[str, str] = field(default_factory=dict)
    unchanged: int = 0

    def __str__(self) -> str:
        return f"{len(self.added):,} added, {len(self.changed):,} changed, {self.unchanged:,} unchanged"


@dataclass
class ImportReport:
    """`notes` say how the files were read, and `cautions` warn where that may not be what was meant.

    `other_readings` has, by caution, the choice that reads the file the other way.
    """

    changes: dict[str, Changes] = field(default_factory=dict)
    regions_created: list[str] = field(default_factory=list)
    gpu_spellings: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    other_readings: dict[str, str] = field(default_factory=dict)
    problems: list[ImportProblem] = field(default_factory=list)
    needs_date_order: bool = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def caution(self, text: str, *, other_reading: str = "") -> None:
        if text not in self.cautions:
            self.cautions.append(text)
        if other_reading:
            self.other_readings[text] = other_reading

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class BadFile(Refused):
    def __init__(self, report: ImportReport) -> None:
        count = len(report.problems)
        super().__init__(f"Nothing was imported. Fix {count:,} {'cell' if count == 1 else 'cells'}.")
        self.report = report
