from typing import Any

from inventory.files.command import ImportCommand
from inventory.files.headings import RESERVATIONS


class Command(ImportCommand):
    help = "Add and update reservations from a file: all of its rows, or none."

    def handle(self, *args: Any, **options: Any) -> None:
        self.run([(options["file"], RESERVATIONS)], options)
