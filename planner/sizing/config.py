"""Parse a model's `config.json` within size limits, and read its keys with their types checked."""

import json
import re
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from inventory.common.errors import Refused
from inventory.common.language import ENGLISH, current_language
from inventory.common.language import gettext as _
from inventory.common.limits import MAX_CONFIG_BYTES, MAX_JSON_DEPTH, is_too_deep
from planner.sizing.numbers import excerpt

MAX_SIZE = 2**27
MAX_LAYERS = 1_000
NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15})?")
CODE_FENCE = re.compile(rb"```(?:json)?(.*)```", re.DOTALL)  # as pasted from a chat or a README

# Other families' names for the same key, in order of precedence.
SYNONYMS = {
    "hidden_size": ("n_embd", "n_embed", "d_model", "dim", "vt_hidden_size"),
    "num_hidden_layers": ("n_layer", "n_layers", "num_layers", "depth", "vt_num_hidden_layers"),
    "num_attention_heads": ("n_head", "n_heads", "num_heads", "attention_heads"),
    "num_key_value_heads": (
        *("num_kv_heads", "n_kv_heads", "n_head_kv", "kv_n_heads"),
        *("multi_query_group_num", "num_attention_groups"),
    ),
    "head_dim": ("attention_head_dim", "kv_channels"),
    "intermediate_size": (
        *("n_inner", "ffn_dim", "ffn_hidden_size", "d_ff", "vt_intermediate_size"),
        *("block_ff_dim", "hidden_dim"),
    ),
    "tie_word_embeddings": ("tie_embedding",),
    "vocab_size": ("padded_vocab_size",),
    "max_position_embeddings": ("n_positions", "max_seq_len", "seq_length"),
    "num_experts": ("n_routed_experts", "num_local_experts", "moe_num_experts"),
    "num_experts_per_tok": (
        "top_k_experts",
        "experts_per_token",
        "num_experts_per_token",
        "moe_top_k",
        "moe_topk",
        "moe_k",
    ),
    "moe_intermediate_size": ("expert_ffn_hidden_size",),
    "swa_num_attention_heads": ("num_sliding_attention_heads",),
    "moe_latent_size": ("routed_expert_hidden_size",),
    "share_expert_dim": ("share_expert_dims",),
    "dense_intermediate_size": ("prefix_dense_intermediate_size",),
    "n_shared_experts": ("num_shared_experts", "num_shared_expert", "moe_num_shared_experts"),
    "first_k_dense_replace": ("num_dense_layers", "moe_layer_start_index"),
    "mamba_d_state": ("state_size",),
    "mamba_d_conv": ("conv_kernel",),
    "mamba_dt_rank": ("time_step_rank",),
    "layer_types": ("layers_block_type",),
    "num_channels": ("in_channels", "in_chans"),
}


def config_error(message: str) -> Refused:
    return Refused(message, field="config")


def decode(content: bytes | str) -> dict[str, Any]:
    """Parse a config file. A bare `Infinity` is accepted, because Python's `json` writes it."""
    if isinstance(content, str):
        content = content.encode(errors="replace")
    if len(content) > MAX_CONFIG_BYTES:
        raise config_error(
            _("The config is larger than 8 MB. Give the model's config.json, not its weights.")
        )
    if not content.strip():
        raise config_error(_("The config is empty."))
    if fenced := CODE_FENCE.fullmatch(content.strip()):
        content = fenced[1]
    try:
        return require_object(json.loads(content))
    except json.JSONDecodeError as error:
        place = _("line {lineno}, column {colno}").format(lineno=error.lineno, colno=error.colno)
        if found := error.doc[error.pos : error.pos + 20].strip():
            place += _(", before {text}").format(text=excerpt(found.splitlines()[0]))
        # Python names the fault only in English.
        fault = error.msg.removesuffix(" at") if current_language() == ENGLISH else _("a syntax error")
        raise config_error(
            _("The config is not valid JSON: {fault} at {place}.").format(fault=fault, place=place)
        ) from None
    except UnicodeDecodeError:
        raise config_error(
            _("The config is not UTF-8 text. Give the model's config.json, not its weights.")
        ) from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise config_error(_("The config contains a number with too many digits.")) from None


def require_object(document: object) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise config_error(
            _("This JSON is not a model's config: it must be an object with keys such as hidden_size.")
        )
    if is_too_deep(document):
        raise _too_deep()
    return document


def _too_deep() -> Refused:
    return config_error(_("The config is nested more than {most} levels deep.").format(most=MAX_JSON_DEPTH))


def _as_number(value: Any) -> Any:
    """A number that was written as text or with a needless point. Anything else is returned as it is."""
    if isinstance(value, str) and NUMBER.fullmatch(value):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Config:
    """One JSON object of a config. `used` collects the keys that were read: a link needs only those."""

    def __init__(self, values: Mapping[str, Any], used: dict[str, Any] | None = None) -> None:
        self.values = values
        self.used = {} if used is None else used
        self.defaults: Mapping[str, Any] = {}

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Config":
        config = Config(self.values, self.used)
        config.defaults = defaults
        return config

    def stated_name(self, key: str) -> str | None:
        """The name that the file uses for this key (itself or a synonym), or None if it is absent."""
        return next((name for name in (key, *SYNONYMS.get(key, ())) if name in self.values), None)

    def get(self, key: str) -> Any:
        name = self.stated_name(key)
        if name is None:
            return self.defaults.get(key)
        self.used[name] = self.values[name]
        return self.values[name]

    def size(self, key: str, default: int | None = None, *, most: int = MAX_SIZE) -> int:
        """A whole number above zero. `default` replaces a value that is absent, null or zero."""
        value = self.get(key)
        if isinstance(value, list) and value and all(each == value[0] for each in value):
            value = value[0]  # given for each layer, or for each side of an image
        value = _as_number(value)
        if value is None or value == 0:
            if default is None:
                raise config_error(
                    _("The config gives no {key}, so the model cannot be counted.").format(key=key)
                )
            return default
        if type(value) is not int or not 0 < value <= most:
            raise self._invalid(key, _("a whole number from 1 to {most:,}").format(most=most))
        return value

    def number(self, key: str, default: float, *, most: int = 10_000) -> float:
        """A factor above zero. `default` replaces a value that is absent, null or zero."""
        if not (value := _as_number(self.get(key))):
            return default
        if type(value) not in (int, float) or not 0 < value <= most:
            raise self._invalid(key, _("a number above 0 and up to {most:,}").format(most=most))
        return float(value)

    def flag(self, key: str | bool) -> bool:
        """The boolean under this key. A bool in place of the key is returned as it is."""
        value = key if isinstance(key, bool) else self.get(key)
        if value not in (True, False, None):
            raise self._invalid(str(key), _("true or false"))
        return bool(value)

    def text(self, key: str) -> str:
        value = self.get(key)
        if not isinstance(value, str | None):
            raise self._invalid(key, "text")
        return value or ""

    def items(self, key: str, *, most: int = MAX_LAYERS) -> list[Any]:
        value = self.get(key)
        if not isinstance(value, list | None) or len(value or ()) > most:
            raise self._invalid(key, _("a list of at most {most:,} entries").format(most=most))
        if value and _as_number(value[0]) is not value[0]:
            return [_as_number(each) for each in value]
        return value or []

    def layer_kind(self, key: str, index: int) -> str:
        """The kind of layer `index`, from a list such as `layer_types`, or "" if there is no such list."""
        entries = self.items(key)
        if entries and (index >= len(entries) or not isinstance(entries[index], str)):
            raise config_error(_("In the config, {key} must name the kind of every layer.").format(key=key))
        return entries[index] if entries else ""

    def of_layer(self, key: str, index: int, *, most: int = MAX_SIZE) -> int:
        """Entry `index` of a list of whole numbers with one for each layer, or 0 if there is no such list."""
        entries = self.items(key)
        if entries and not (
            index < len(entries) and type(entries[index]) is int and 0 <= entries[index] <= most
        ):
            raise self._invalid(key, _("a list with a whole number for every layer"))
        return entries[index] if entries else 0

    def section(self, key: str) -> "Config | None":
        value = self.values.get(key)
        if not isinstance(value, dict | None):
            raise self._invalid(key, _("an object"))
        return None if value is None else Config(value, self.used.setdefault(key, {}))

    def flattened(self, *sections: str) -> "Config":
        """The same config, with the keys of these nested sections readable at the top level."""
        nested = [self.values[key] for key in sections if isinstance(self.values.get(key), dict)]
        return Config(ChainMap(dict(self.values), *nested), self.used)

    def _invalid(self, key: str, wanted: str) -> Refused:
        name = self.stated_name(key) or key
        return config_error(
            _("In the config, {name} must be {wanted}, not {given}.").format(
                name=name, wanted=wanted, given=excerpt(self.get(key))
            )
        )
