"""The sizing form. The page and the command share it, and its query string is the link to a result."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.utils.functional import lazy
from django.utils.translation import gettext_lazy as _

from inventory.common.errors import Refused
from inventory.common.fields import CountField, LineField
from inventory.common.forms import refusals_as_field_errors, show_refusal
from inventory.common.language import number
from inventory.common.limits import MAX_CONFIG_BYTES
from inventory.models import GpuType
from inventory.needs import Place
from planner.plans.answer import PlannedSizing
from planner.plans.forms import BoundsForm
from planner.plans.links import NOT_IN_SIZING, Links
from planner.sizing.answer import Question, SetUp, SizingResult
from planner.sizing.config import decode
from planner.sizing.hub import Hub
from planner.sizing.job import CHOICE_ALIASES, CHOICES, SPEEDS, Job, read_setting
from planner.sizing.links import MAX_REFERENCE_CHARACTERS, PACKED_PREFIX
from planner.sizing.model import Model
from planner.sizing.numbers import abbreviated
from planner.sizing.reader import read_config
from planner.sizing.readiness import CHECKLIST, CHECKS, FACTORS, READINESS_QUESTIONS, Readiness
from planner.sizing.sources import find_model

JOB_DEFAULTS = {field.name: field.default for field in fields(Job)}
CHOSEN = _("Choose for me")
COLLAPSIBLE_SECTIONS = {
    "bounds": ("start", "region"),
    "load": ("input_tokens", "output_tokens", *SPEEDS),
    "engine": ("utilization", "kv_precision"),
    "method": (
        *("states", "optimizer", "sharding", "checkpointing", "train_precision"),
        *("tensor_parallel", "pipeline_parallel", "context_parallel", "expert_parallel"),
        *("chunked_loss", "compiled", "accumulation"),
    ),
    "versus": ("versus_gpu", "versus_count"),
    "readiness": tuple(READINESS_QUESTIONS),
}


def _translated(choices: Mapping[str, str]) -> list[tuple[str, Any]]:
    return [(value, _(label)) for value, label in choices.items()]


class QuantityField(forms.CharField):
    """A number that may be typed as `8192`, `8,192` or `15T`."""

    def __init__(self, name: str, *, placeholder: Any = None, **options: Any) -> None:
        self.name = name
        attributes = {"placeholder": placeholder or JOB_DEFAULTS[name] or ""}
        super().__init__(required=False, widget=forms.TextInput(attributes), **options)

    def to_python(self, value: Any) -> Any:
        text = super().to_python(value)
        with refusals_as_field_errors():
            return read_setting(self.name, text) if text else None

    def prepare_value(self, value: Any) -> Any:
        """Show a link's `100000000000` as `100B`, wherever the short form reads back as the same number."""
        with suppress(Refused):
            if str(value).isdecimal() and (count := read_setting(self.name, str(value))) >= 10**6:
                short = abbreviated(count)
                return short if read_setting(self.name, short) == count else number(count)
        return value


class FractionField(forms.FloatField):
    """A fraction that may be typed as `0.9`, `0,9` or `90%`."""

    def to_python(self, value: Any) -> Any:
        text = "" if value is None else str(value).strip()
        fraction = super().to_python(text.removesuffix("%").replace(",", "."))
        return fraction / 100 if fraction and text.endswith("%") else fraction


class JobChoiceField(LineField):
    """A select box whose value `Job` validates, so that the page, command and API take the same aliases."""

    def __init__(self, name: str, label: Any, *, blank: Any = None) -> None:
        choices = [*([("", blank)] if blank else []), *_translated(CHOICES[name])]
        super().__init__(label=label, required=False, widget=forms.Select(choices=choices))
        self.name = name

    def to_python(self, value: Any) -> str:
        text = super().to_python(value) or ""
        choice = CHOICE_ALIASES.get(text.lower(), text.lower())
        return choice if choice in CHOICES[self.name] else text


class SizingForm(BoundsForm):
    model = LineField(
        label=_("Model"),
        required=False,
        max_length=400,
        help_text=_("A preset, a Hugging Face name or URL, or a parameter count such as 70B."),
        widget=forms.TextInput({"list": "presets", "autocomplete": "off", "spellcheck": "false"}),
    )
    config = LineField(
        label=_("Config"), required=False, max_length=MAX_REFERENCE_CHARACTERS, widget=forms.HiddenInput
    )
    job = JobChoiceField("job", _("Job"))
    precision = JobChoiceField("precision", _("Weight precision"), blank=_("As published"))
    context = QuantityField("context", label=_("Context length, tokens"), placeholder=_("Such as 32k"))
    requests = QuantityField("requests", label=_("Concurrent requests"))
    input_tokens = QuantityField("input_tokens", label=_("Mean prompt, tokens"), placeholder=_("Such as 2k"))
    output_tokens = QuantityField(
        "output_tokens", label=_("Mean answer, tokens"), placeholder=_("Such as 300")
    )
    target_tokens_per_second = QuantityField(
        "target_tokens_per_second", label=_("Output tokens per second, total"), placeholder=_("Any")
    )
    min_user_tokens_per_second = QuantityField(
        "min_user_tokens_per_second", label=_("Least tokens per second per user"), placeholder=_("Any")
    )
    utilization = FractionField(
        label=_("GPU memory utilization"),
        required=False,
        widget=forms.TextInput(
            {"inputmode": "decimal", "placeholder": lazy(number, str)(JOB_DEFAULTS["utilization"])}
        ),
    )
    kv_precision = JobChoiceField("kv_precision", _("KV cache precision"))
    batch = QuantityField("batch", label=_("Micro-batch size"))
    tokens = QuantityField("tokens", label=_("Tokens to train on"), placeholder=_("Such as 20B"))
    deadline_days = QuantityField("deadline_days", label=_("Deadline, days"), placeholder=_("None"))
    train_precision = JobChoiceField("train_precision", _("Arithmetic precision"))
    states = JobChoiceField("states", _("Optimizer precision"))
    optimizer = JobChoiceField("optimizer", _("Optimizer"))
    sharding = JobChoiceField("sharding", _("Sharding"), blank=_("Choose for me"))
    checkpointing = JobChoiceField("checkpointing", _("Activation checkpointing"))
    tensor_parallel = QuantityField("tensor_parallel", label=_("Tensor parallel size"), placeholder=CHOSEN)
    pipeline_parallel = QuantityField("pipeline_parallel", label=_("Pipeline stages"), placeholder=CHOSEN)
    context_parallel = QuantityField("context_parallel", label=_("Context parallel size"), placeholder=CHOSEN)
    expert_parallel = QuantityField("expert_parallel", label=_("Expert parallel size"), placeholder=CHOSEN)
    chunked_loss = forms.BooleanField(label=_("Chunked loss"), required=False)
    compiled = forms.BooleanField(label=_("Compiled, with a fused optimizer"), required=False)
    accumulation = forms.BooleanField(label=_("Gradient accumulation"), required=False)
    lora_rank = QuantityField("lora_rank", label=_("LoRA rank"))
    lora_targets = JobChoiceField("lora_targets", _("LoRA targets"))
    gpu = LineField(label=_("GPU"), required=False)
    count = CountField(label=_("Number of GPUs"), required=False)
    versus_gpu = LineField(label=_("Compare with"), required=False)
    versus_count = CountField(label=_("Number to compare"), required=False)

    def __init__(self, data: Mapping[str, Any] | None = None, **options: Any) -> None:
        super().__init__(data, **options)
        names = [(name, name) for name in self.snapshot.gpus]
        for name, blank in (("gpu", _("Choose for me")), ("versus_gpu", _("Nothing"))):
            self.fields[name].widget = forms.Select(choices=[("", blank), *names])
        for name in ("count", "versus_count"):
            self.fields[name].widget.attrs["placeholder"] = _("Fewest that fit")
        if self.data.get("config"):
            self.fields["model"].widget.attrs["placeholder"] = _("Your config.json")
        for key, question in READINESS_QUESTIONS.items():
            choices = [("", _("No answer")), *_translated(question.answers)]
            self.fields[key] = forms.ChoiceField(label=_(question.text), choices=choices, required=False)

    def clean_versus_gpu(self) -> GpuType | None:
        return self._gpu_in("versus_gpu")

    def readiness_groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        groups = (
            (_("Is the job ready?"), CHECKS),
            (_("Rent or buy?"), FACTORS),
            (_("Beyond the GPU"), CHECKLIST),
        )
        return [(str(title), [self[key] for key in questions]) for title, questions in groups]

    def open_sections(self) -> set[str]:
        """The collapsible sections to show open, because one of their fields is filled in."""
        return {
            section
            for section, names in COLLAPSIBLE_SECTIONS.items()
            if any(self.data.get(name) not in (None, "", str(JOB_DEFAULTS.get(name))) for name in names)
        }

    def non_default_values(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.cleaned_data.items()
            if not (value in (None, "", Place(), JOB_DEFAULTS.get(name)) or value is False)
        }

    def find_model(self, *, hub: Hub | None, wait_s: float | None = None) -> Model:
        """Find the model. Only the `model` field may reach the hub, because only it is rate limited."""
        if named := self.cleaned_data["model"]:
            return find_model(named, hub=hub, wait_s=wait_s)
        return find_model(self.cleaned_data["config"], hub=None)

    def answer(self, model: Model) -> SizingResult:
        return self.planned(model).sizing

    def planned(self, model: Model, *, unlisted_too: bool = False) -> PlannedSizing:
        given = self.non_default_values()
        question = Question(
            model=model,
            job=Job(**{name: value for name, value in given.items() if name in JOB_DEFAULTS}),
            set_up=SetUp(given["gpu"].name if "gpu" in given else None, given.get("count")),
            versus=SetUp(
                given["versus_gpu"].name if "versus_gpu" in given else None, given.get("versus_count")
            ),
            eu_only=self.cleaned_data["eu_only"],
            readiness=Readiness({key: given[key] for key in READINESS_QUESTIONS if key in given}),
        )
        return PlannedSizing(question, self.bounds(), snapshot=self.snapshot, unlisted_too=unlisted_too)

    def links(self, planned: PlannedSizing) -> Links:
        query = self.query(**model_fields(planned.question.model), need=None)
        return Links(dict(parse_qsl(query)), planned.question.job.deadline_days)

    def query(self, **changes: Any) -> str:
        values = self.non_default_values() | changes
        if values.get("model"):
            values.pop("config", None)
        return urlencode(_as_text(values))

    def permanent_query(self, result: SizingResult) -> str:
        """A query string that needs no hub and fixes the GPU and count, whatever the day and the stock."""
        focus, job = result.focus, result.question.job
        fixed = {"gpu": focus.name, "count": focus.count, "deadline_days": job.deadline_days}
        return self.query(
            **model_fields(result.question.model), **dict.fromkeys(NOT_IN_SIZING) | fixed, need=None
        )


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    codes = {name: value.code if isinstance(value, Place) else value for name, value in values.items()}
    return {name: "on" if value is True else str(value) for name, value in codes.items() if value}


def question_values(question: Question, bounds: BoundsForm) -> dict[str, str]:
    """The values with which the sizing page would ask this question."""
    job = {name: value for name, value in vars(question.job).items() if value != JOB_DEFAULTS[name]}
    set_up = {"gpu": question.set_up.gpu, "count": question.set_up.count}
    return _as_text(model_fields(question.model) | job | set_up | bounds.cleaned_data)


def model_fields(model: Model) -> dict[str, str]:
    """The values of the `model` and `config` fields that identify this model."""
    packed = model.reference.startswith(PACKED_PREFIX)
    return {"model": "" if packed else model.reference, "config": model.reference if packed else ""}


class ConfigForm(forms.Form):
    """A pasted or uploaded config. Its fields appear inside the sizing form but are posted separately."""

    pasted = forms.Field(
        label=_("Paste a config.json"),
        required=False,
        widget=forms.Textarea({"rows": 5, "form": "config-form", "spellcheck": "false"}),
    )
    upload = forms.FileField(
        label=_("Or choose the file"),
        required=False,
        widget=forms.FileInput({"form": "config-form", "accept": ".json,application/json"}),
    )

    def clean(self) -> None:
        if self.errors:
            return
        upload = self.cleaned_data["upload"]
        try:
            content = upload.read(MAX_CONFIG_BYTES + 1) if upload else self.cleaned_data["pasted"] or ""
            self.model = read_config(decode(content))
        except Refused as refusal:
            show_refusal(self, Refused(str(refusal), field="upload" if upload else "pasted"))
