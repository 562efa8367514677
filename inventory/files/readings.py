"""The other ways to read a file. A caution offers one, and the user chooses it for one kind of file."""

from enum import StrEnum

from inventory.files.headings import CAPACITY, RESERVATIONS, FileLayout


class Reading(StrEnum):
    INCLUSIVE_ENDS = "inclusive-ends"
    SKIP_HIDDEN = "skip-hidden"
    SKIP_STRUCK = "skip-struck"

    def of(self, layout: FileLayout) -> str:
        """The choice as the commands take it, such as `--skip-hidden capacity`."""
        return f"--{self} {layout.name}"


EFFECTS = {
    Reading.INCLUSIVE_ENDS: "include the last day or month",
    Reading.SKIP_HIDDEN: "leave out hidden rows",
    Reading.SKIP_STRUCK: "leave out struck-through rows",
}
# Each choice, with its kind of file and what it does.
CHOICES = {
    reading.of(layout): (layout.name, effect)
    for reading, effect in EFFECTS.items()
    for layout in (CAPACITY, RESERVATIONS)
}
