"""Saved output of Slurm's, with each file told apart by its content."""

from collections.abc import Collection, Iterable, Iterator

from inventory.clusters.machines import Survey
from inventory.clusters.slurm.counting import Record, SlurmNode, count
from inventory.clusters.slurm.documents import read_documents
from inventory.clusters.slurm.gres import read_gres
from inventory.clusters.slurm.text import read_text
from inventory.clusters.streams import Stream, WrongFormat, saved_output

INSTEAD = "Run: scontrol --all --details show nodes"


def read_files(paths: Iterable[str], *, partitions: Collection[str] = ()) -> Survey:
    records: list[Record] = []
    for path in paths:
        with saved_output(path, instead=INSTEAD) as stream:
            records += read_output(stream)
    if not any(isinstance(record, SlurmNode) for record in records):
        raise WrongFormat(f"No nodes are listed, so nothing is known. {INSTEAD}")
    return count(records, partitions=partitions)


def read_output(stream: Stream) -> Iterator[Record]:
    for record in read_documents(stream) if stream.is_json() else read_text(stream.lines()):
        if isinstance(record, SlurmNode):  # so that a damaged list is refused with its file's name
            read_gres(f"{record.gres},{record.gres_used},{record.gres_drained}")
        yield record
