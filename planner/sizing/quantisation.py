"""The format of each module of a checkpoint, from its `quantization_config`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from dataclasses import replace
from typing import Any, NamedTuple

from inventory.common.language import gettext as _
from planner.sizing.config import Config, config_error
from planner.sizing.formats import MX4, format_name, read_format
from planner.sizing.model import Architecture
from planner.sizing.modules import Module, ModuleFinder
from planner.sizing.numbers import ceil_div
from planner.sizing.precision import BF16, FP8, Precision

MAX_LISTED = 200_000
MAX_FORMATS = 100
MAX_NAMED = 5
SECTIONS = ("quantization_config", "compression_config", "quantization")
EXCLUSION_KEY = re.compile("exclu|ignore|skip|not_convert|not_quant|keep_in")
FORMATS_BY_MODULE = ("quantized_layers", "layer_quant_config", "extra_config")
HEAD = re.compile(r"(^|\W)(lm_head|head|embed_out)\W*$")
TABLES = re.compile(r"(ngram_embedding|ple_embedding|\bple|engram(\W+embed)?)\W*$")
# A group of compressed-tensors may target a class of module.
CLASS_NAME = re.compile("[A-Z][A-Za-z0-9_]*")
CLASSES = {"Linear": "", "Expert": "experts", "MoE": "experts", "Attention": "self_attn", "MLP": "mlp"}
MXFP4_KERNEL_BLOCK = 256


class Quantisation(NamedTuple):
    precision: Precision = BF16
    unknown_formats: tuple[str, ...] = ()  # counted as 16-bit
    unknown_modules: tuple[str, ...] = ()  # listed as not quantised, but not found in the model

    @property
    def is_understood(self) -> bool:
        return not self.unknown_formats and not self.unknown_modules


class FormatRule(NamedTuple):
    """Stores the modules that `pattern` selects in `format`, whatever earlier rules said."""

    pattern: str
    format: Precision


def read_quantisation(architecture: Architecture, *levels: Config) -> Quantisation:
    """Read the first declaration in `levels`. Engines load an unquantised checkpoint in 16 bits."""
    sections = (Config(level.values).section(key) for level in levels for key in _section_keys(level))
    section = next((section for section in sections if section and section.values), None)
    if section is None:
        return Quantisation()
    declaration = Declaration(section, levels)
    rules = list(declaration.rules())
    finder = ModuleFinder(architecture, {rule.pattern for rule in rules})
    formats: dict[Module, Precision] = {}
    for parent, default in declaration.defaults():
        formats |= dict.fromkeys(finder.every(parent), default)
    outer = declaration.outer_formats()
    unknown = {}
    for pattern, stored in rules:
        if HEAD.search(pattern[-100:]):
            outer["head"] = stored
        elif TABLES.search(pattern[-100:]):
            outer["tables"] = stored
        if (found := finder.find(pattern)) is not None:
            formats.update(dict.fromkeys(found, stored))
        elif stored is BF16:
            unknown[pattern[:200]] = True
    return Quantisation(
        _summary(architecture, formats, outer),
        tuple(declaration.unknown_formats)[:MAX_NAMED],
        tuple(unknown)[:MAX_NAMED],
    )


def _section_keys(level: Config) -> list[str]:
    """Some configs use the bare `quantization` for a switch."""
    return [key for key in SECTIONS if key != "quantization" or isinstance(level.values.get(key), dict)]


class Declaration:
    """What one `quantization_config` says: formats for whole kinds of module, then rules by name."""

    def __init__(self, section: Config, levels: tuple[Config, ...]) -> None:
        self.section, self.levels = section, (section, *levels)
        self.method = section.text("quant_method").lower()
        self.unknown_formats: dict[str, bool] = {}
        self._formats: dict[str, Precision] = {}
        groups = self._objects("config_groups").values()
        _require_few(groups)
        self.groups = [
            (_names(Config(group), "targets") or ["Linear"], self._format(group)) for group in groups
        ]
        # An FP8 checkpoint quantised again in part: what the second pass ignored is still FP8.
        self.is_second_pass = self.method == "fp8" and bool(self._objects("quantized_layers"))

    def defaults(self) -> Iterator[tuple[str, Precision]]:
        """Formats for all modules whose names start so. A later one overrides an earlier one."""
        if self.is_second_pass:
            yield "", self._format(dict(self.section.values, quant_algo=None, group_size=None))
        elif self.method == "w4afp8":
            yield from (("", FP8), ("experts", self._format({"quant_algo": "int4"})))
        elif self.method == "mxfp4":
            yield "experts", MX4
        elif self._objects("quantized_layers") or self.section.items("modules_in_block_to_quantize"):
            return
        elif self.groups:
            for word, parent in CLASSES.items():
                for targets, stored in self.groups:
                    if any(word in target and CLASS_NAME.fullmatch(target) for target in targets):
                        yield parent, stored
        else:
            yield "", self._format(self.section.values.get("global_quant_config") or self.section.values)
        if stated := next(filter(None, (level.values.get("expert_dtype") for level in self.levels)), None):
            yield "experts", self._format({"dtype": stated, "group_size": 32 if stated == "fp4" else None})

    def outer_formats(self) -> dict[str, Precision]:
        formats = {"tables": FP8} if self.method == "fp8" else {}
        if self.section.values.get("lm_head") is True:
            formats["head"] = self._format(self.section.values)
        return formats

    def rules(self) -> Iterator[FormatRule]:
        section = self.section
        for block in section.items("modules_in_block_to_quantize"):
            names = _names(Config({"block": block}), "block")
            yield from (FormatRule(name, self._format(section.values)) for name in names)
        named = [FormatRule(name, stored) for names, stored in self.groups for name in names]
        named = [rule for rule in named if not CLASS_NAME.fullmatch(rule.pattern)]
        named.reverse()  # the first that matches decides, and a name beats an expression
        yield from sorted(named, key=lambda rule: not rule.pattern.startswith("re:"))
        for key in FORMATS_BY_MODULE:
            inherited = self._shared_settings() if key == "extra_config" else {}
            yield from (
                FormatRule(name, self._format(inherited | own)) for name, own in self._objects(key).items()
            )
        for name, own in section.values.items():  # MLX puts modules among its settings
            if "." in name and (own is False or isinstance(own, dict)):
                yield FormatRule(name, self._format(own) if own else BF16)
        for name, own in reversed(self._objects("dynamic").items()):  # GPTQ: the first that matches decides
            if name.startswith("-:"):
                yield FormatRule(f"re:{name[2:]}", BF16)
            elif own:
                yield FormatRule(f"re:{name.removeprefix('+:')}", self._format(self._shared_settings() | own))
        for key, value in section.values.items():
            if EXCLUSION_KEY.search(key) and isinstance(value, list | str) and not self.is_second_pass:
                yield from (FormatRule(name, BF16) for name in _names(section, key))

    def _shared_settings(self) -> dict[str, Any]:
        keys = ("quant_method", "data_type", "bits", "group_size")
        return {key: self.section.values[key] for key in keys if key in self.section.values}

    def _objects(self, key: str) -> dict[str, dict[str, Any]]:
        """The entries under `key` that are objects."""
        entries = self.section.values.get(key)
        return {k: v for k, v in entries.items() if isinstance(v, dict)} if isinstance(entries, dict) else {}

    def _format(self, scheme: object) -> Precision:
        values: Mapping[str, Any] = scheme if isinstance(scheme, Mapping) else {"dtype": scheme}
        key = "section" if values is self.section.values else repr(values)
        if key not in self._formats:
            # A group with no `weights` quantises only activations.
            stored = BF16 if values.get("weights", True) is None else read_format(Config(values))
            if stored is None:
                self.unknown_formats[format_name(Config(values)) or self.method or "unnamed"] = True
            self._formats[key] = stored or BF16
            _require_few(self._formats)
        return self._formats[key]


def _require_few(formats: Sized) -> None:
    if len(formats) > MAX_FORMATS:
        raise config_error(_("The config describes more than {} quantised formats.").format(MAX_FORMATS))


def _names(section: Config, key: str) -> list[str]:
    value = section.values.get(key)
    names = [value] if isinstance(value, str) else section.items(key, most=MAX_LISTED)
    return list(dict.fromkeys(name for name in names if name and isinstance(name, str)))


def _summary(
    architecture: Architecture, formats: dict[Module, Precision], outer: dict[str, Precision]
) -> Precision:
    """The format that holds the most weights, with each role's mean bits over all formats."""
    held: Counter[Precision] = Counter()
    weights: Counter[str] = Counter()
    bits: dict[str, float] = {}
    for index, layer in enumerate(architecture.layers):
        for part in layer:
            for name, size in part.modules:
                stored = formats.get((index, name), BF16)
                held[stored] += size
                weights[part.role] += size
                bits[part.role] = bits.get(part.role, 0) + size * (stored.bits + stored.scale_bits)
    quantised = [stored for stored, _size in held.most_common() if stored is not BF16]
    if not quantised:
        return BF16
    means = {role: bits[role] / weights[role] for role in bits}
    means |= {
        role: each.bits + each.scale_bits for role, each in outer.items() if getattr(architecture, role)
    }
    hidden = architecture.hidden_size
    padded = ceil_div(hidden, MXFP4_KERNEL_BLOCK) * MXFP4_KERNEL_BLOCK if quantised[0] is MX4 else hidden
    return replace(
        quantised[0],
        label=" + ".join(list(dict.fromkeys(stored.label for stored in quantised))[:3]),
        padding=padded / hidden,
        stored=tuple((role, round(mean, 5)) for role, mean in sorted(means.items())),
    )
