from argparse import ArgumentParser
from typing import Any

from inventory.files.command import ImportCommand
from inventory.files.headings import CAPACITY, RESERVATIONS


class Command(ImportCommand):
    help = "Add and update blocks from a file: all of its rows, or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--reservations", metavar="FILE", help="import these in the same step")

    def handle(self, *args: Any, **options: Any) -> None:
        paths = [(options["file"], CAPACITY), (options["reservations"], RESERVATIONS)]
        self.run([(path, layout) for path, layout in paths if path is not None], options)
