"""The optional readiness check: is it more than an experiment, and is it one to rent or to buy for?"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Prompt(NamedTuple):
    text: str
    answers: dict[str, str]


def _check(text: str) -> Prompt:
    return Prompt(text, {"yes": "Yes", "unsure": "Not sure", "no": "No"})


def _factor(text: str, rent: str, buy: str) -> Prompt:
    return Prompt(text, {"rent": rent, "buy": buy})


def _item(text: str) -> Prompt:
    return Prompt(text, {"covered": "Covered", "open": "To discuss"})


CHECKS = {
    "launches": _check("Does it launch at the precision and sharding that you intend?"),
    "storage_keeps_up": _check("Does storage keep up with data and checkpoints?"),
    "restarts": _check("Does it restart cleanly from a checkpoint?"),
    "throughput": _check("Do you understand its throughput?"),
    "duration": _check("Does the duration make business sense?"),
}
FACTORS = {
    "busy": _factor("How busy will the GPUs be?", "In bursts", "All year"),
    "maturity": _factor("How settled is the workload?", "Still changing", "Stable"),
    "staff": _factor("Who would run the hardware?", "Nobody yet", "Our own staff"),
    "urgency": _factor("When do you need to start?", "In weeks", "It can wait months"),
    "confidence": _factor("How sure are you of the architecture?", "Still exploring", "Proven"),
    "risk": _factor("Could you carry idle or outdated hardware?", "Rather not", "Yes"),
}
CHECKLIST = {
    "fabric": _item("Fabric: InfiniBand or RoCE between machines"),
    "storage": _item("Storage: room and speed for data and checkpoints"),
    "host": _item("CPU and RAM: enough to keep the GPUs fed"),
    "power": _item("Power and cooling for the racks"),
    "software": _item("Software: drivers, framework and scheduler"),
    "recovery": _item("Recovery: spare machines and a tested restart"),
}
PROMPTS = CHECKS | FACTORS | CHECKLIST
FACTORS_TO_BUY = 5


@dataclass(frozen=True)
class Readiness:
    answers: Mapping[str, str] = field(default_factory=dict, hash=False)

    def _count(self, prompts: Mapping[str, Prompt], *answers: str) -> int:
        return sum(self.answers.get(key) in answers for key in prompts)

    @property
    def is_ready(self) -> bool:
        return self._count(CHECKS, "yes") == len(CHECKS)

    @property
    def is_experiment(self) -> bool:
        """Once the check is begun, a question left open is as unclear as a "not sure"."""
        return bool(CHECKS.keys() & self.answers.keys()) and not self.is_ready

    @property
    def leans_to_buying(self) -> bool:
        return self._count(FACTORS, "buy") >= FACTORS_TO_BUY

    def lines(self) -> list[list[str]]:
        given = self.answers
        return [[prompt.text, prompt.answers[given[key]]] for key, prompt in PROMPTS.items() if key in given]

    def verdicts(self) -> list[str]:
        verdicts = []
        if self.is_ready:
            verdicts.append(
                "All five checks are a clear yes, so this job is ready to be planned as a real run."
            )
        elif self.is_experiment:
            unclear = len(CHECKS) - self._count(CHECKS, "yes")
            verdicts.append(
                f"With {unclear} of the five checks short of a clear yes, this is still an experiment. "
                "Rent for a short term until all five are."
            )
        if self._count(FACTORS, "rent", "buy"):
            verdicts.append(
                f"Factors that favour buying: {self._count(FACTORS, 'buy')} of 6. {self._rent_or_buy()}"
            )
        if open_items := [
            item.text.split(":")[0] for key, item in CHECKLIST.items() if self.answers.get(key) == "open"
        ]:
            verdicts.append(f"To discuss on the call: {'; '.join(open_items)}.")
        return verdicts

    def _rent_or_buy(self) -> str:
        if self.leans_to_buying and not self.is_experiment:
            return "Owning may pay, but prove it with a rented pilot first."
        if self._count(FACTORS, "buy") >= len(FACTORS) / 2 and not self.is_experiment:
            return "Reserve the steady part of the load, and rent the peaks."
        return "Rent for now."
