"""What a row of the benchmark reports."""

from dataclasses import dataclass


class WrongAnswer(Exception):
    """A quick answer counts for nothing unless it is right."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise WrongAnswer(fault)


@dataclass(frozen=True)
class Figure:
    work: str
    scale: int
    measured: str
    target: str = ""
    met: bool = True


def table(figures: list[Figure]) -> str:
    """In Markdown."""
    lines = ["| Work | Size | Measured | Target | Result |", "|---|---|---|---|---|"]
    for figure in figures:
        result = ("met" if figure.met else "**missed**") if figure.target else ""
        lines.append(f"| {figure.work} | {figure.scale}× | {figure.measured} | {figure.target} | {result} |")
    return "\n".join(lines)
