import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inventory.common.errors import Refused
from planner.sizing.answer import Question, answer
from planner.sizing.config import SYNONYMS, decode
from planner.sizing.cost import Supply
from planner.sizing.families import FAMILIES
from planner.sizing.job import Job
from planner.sizing.presets import PRESETS
from planner.sizing.reader import read_config, unpack
from planner.sizing.report import report
from planner.sizing.towers import MULTIMODAL
from planner.sizing.weights import weights_bytes
from planner.sizing.working import working
from tests.planner.sizing.samples import GPUS, TINY, TINY_PARAMETERS, model
from tests.planner.sizing.transformers_counts import COUNTS


def test_a_llama_is_counted_to_the_last_parameter():
    counted = read_config(TINY)
    assert (counted.parameters, counted.exact, counted.notes) == (TINY_PARAMETERS, True, ())
    assert counted.architecture.kv_bytes_per_token == 2 * 2 * 2 * 32 * 2


def test_tied_embeddings_count_once():
    assert read_config(TINY | {"tie_word_embeddings": True}).parameters == TINY_PARAMETERS - 5000 * 256


@pytest.mark.parametrize(("config", "parameters"), COUNTS, ids=[config["model_type"] for config, _ in COUNTS])
def test_each_family_with_its_defaults_agrees_with_transformers(config, parameters):
    counted = read_config(config)
    assert counted.exact
    assert counted.parameters == pytest.approx(
        parameters, rel=3e-3 if config["model_type"] in MULTIMODAL else 1e-4
    )


def test_the_sizes_that_a_config_leaves_out_are_named():
    (note,) = read_config({"model_type": "gemma3_text", "hidden_size": 640, "num_hidden_layers": 2}).notes
    assert "vocab_size 262,208" in note


def test_an_unknown_family_gets_the_generic_estimate_and_says_so():
    counted = read_config(TINY | {"model_type": "brand-new"})
    assert (counted.parameters, counted.exact) == (TINY_PARAMETERS, False)
    assert "not an exact count" in counted.notes[0]


def test_the_generic_estimate_finds_experts_in_a_nested_section():
    counted = read_config(TINY | {"model_type": "new", "ffn_config": {"moe_num_experts": 4, "moe_top_k": 1}})
    assert counted.parameters - counted.active_parameters == 2 * 3 * (3 * 256 * 1000)


@pytest.mark.parametrize("shared", [{"num_shared_experts": 2}, {"shared_expert_intermediate_size": 2000}])
def test_the_generic_estimate_finds_shared_experts_under_their_other_names(shared):
    sparse = TINY | {"model_type": "new", "num_experts": 4}
    assert read_config(sparse | shared).parameters - read_config(sparse).parameters == 2 * 3 * 256 * 2000


def test_a_size_that_is_the_same_for_every_layer_is_read_and_sizes_that_differ_are_refused():
    assert read_config(TINY | {"intermediate_size": [1000, 1000]}).parameters == TINY_PARAMETERS
    with pytest.raises(Refused, match="intermediate_size must be a whole number"):
        read_config(TINY | {"intermediate_size": [1000, 500]})


def test_the_ranks_of_latent_attention_are_ignored_while_it_is_switched_off():
    assert read_config(TINY | {"use_mla": False, "kv_lora_rank": 512}).parameters == TINY_PARAMETERS


def test_a_pattern_of_windows_may_be_spelt_out():
    spelt = {"model_type": "exaone4", "num_hidden_layers": 3, "sliding_window_pattern": "LLG"}
    assert [layer[0].window for layer in read_config(TINY | spelt).architecture.layers] == [4096, 4096, 0]


def test_layers_that_an_architecture_search_removed_are_not_counted():
    whole = {"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 3.0}}
    empty = {"attention": {"n_heads_in_group": None}, "ffn": {"ffn_mult": None}}
    searched = read_config(TINY | {"model_type": "new", "block_configs": [whole, empty]})
    assert (
        searched.parameters
        == read_config(TINY | {"num_hidden_layers": 1, "intermediate_size": 512}).parameters
    )


@pytest.mark.parametrize(
    ("extra", "hub_parameters", "parameters", "note"),
    [
        ({}, TINY_PARAMETERS + 1000, TINY_PARAMETERS, "agrees"),
        ({}, 6_000_000, 6_000_000, "scaled to the hub's count"),
        ({}, 10, TINY_PARAMETERS, "too few"),
        ({"quantization_config": {"bits": 4}}, 3_000_000, TINY_PARAMETERS, "quantised"),
        ({"num_nextn_predict_layers": 1}, 6_000_000, TINY_PARAMETERS, "multi-token-prediction"),
        ({"tie_word_embeddings": True}, TINY_PARAMETERS, TINY_PARAMETERS - 5000 * 256, "tied embeddings"),
    ],
)
def test_the_hubs_count_corrects_a_generic_estimate_unless_it_counts_differently(
    extra, hub_parameters, parameters, note
):
    counted = read_config(TINY | {"model_type": "new"} | extra, hub_parameters=hub_parameters)
    assert counted.parameters == pytest.approx(parameters, abs=4)
    assert note in counted.notes[-1]
    assert unpack(counted.reference).parameters == counted.parameters


ATTENTION, MLP = 2 * 256 * 640, 2 * 3 * 256 * 1000


@pytest.mark.parametrize(
    ("quantization", "attention_bits", "mlp_bits"),
    [
        ({"quant_method": "awq", "bits": 4, "group_size": 64}, 4 + 20 / 64, 4 + 20 / 64),
        ({"quant_method": "gptq", "bits": 4, "group_size": -1}, 4, 4),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, 4.5, 4.5),
        ({"quant_method": "modelopt", "quant_algo": "NVFP4", "ignore": ["layers.0.self_attn*"]}, 10.25, 4.5),
        ({"config_groups": {"g": {"weights": {"num_bits": 8}}}, "ignore": ["re:.*self_attn.*"]}, 16, 8),
        ({"quant_method": "fp8", "modules_to_not_convert": ["layers.0.mlp.gate", "self_attn.q_norm"]}, 8, 8),
        ({"quant_method": "unheard-of"}, 16, 16),
    ],
)
def test_quantised_weights_count_their_scales_and_what_stays_in_16_bits(
    quantization, attention_bits, mlp_bits
):
    counted = read_config(TINY | {"quantization_config": quantization})
    expected = (ATTENTION * attention_bits + MLP * mlp_bits) / 8 + 2 * (TINY_PARAMETERS - ATTENTION - MLP)
    assert weights_bytes(counted, counted.precision) == pytest.approx(expected, rel=5e-4)
    assert unpack(counted.reference).precision == counted.precision


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_with_a_byte_order_mark_or_a_bare_infinity_is_read(encoding):
    content = json.dumps(TINY | {"time_step_limit": [0, float("inf")]}).encode(encoding)
    assert read_config(decode(content)).parameters == TINY_PARAMETERS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"hidden_size": 4096,\n', "not valid JSON.*line 2"),
        ("// my model\n{}", "line 1, column 1, before “// my model”"),
        ("[1, 2]", "must be an object"),
        ('{"name": "left-pad", "version": "1.0.0"}', "not a language model's config"),
        ('{"model_type": "llama"}', "not a language model's config"),
        ('{"base_model_name_or_path": "org/base"}', "adapter's config.*org/base"),
        (b"\x80\x02\xff\xfe\xfd", "not UTF-8"),
        (" " * 8_000_001, "larger than 8 MB"),
        ('{"a":' * 33 + "1" + "}" * 33, "nested more than 32"),
        ("[" * 100_000, "nested more than 32"),
        ('{"hidden_size": ' + "9" * 5000 + "}", "too many digits"),
        (TINY | {"hidden_size": -1}, "hidden_size must be a whole number"),
        (TINY | {"hidden_size": "large"}, "hidden_size must be a whole number"),
        (TINY | {"hidden_size": float("nan")}, "hidden_size must be a whole number"),
        (TINY | {"hidden_size": True}, "hidden_size must be a whole number"),
        (TINY | {"intermediate_size": 0}, "gives no intermediate_size"),
        (TINY | {"num_hidden_layers": 10**9}, "num_hidden_layers must be a whole number from 1 to 1,000"),
        (TINY | {"num_key_value_heads": 3}, "heads do not add up"),
        (TINY | {"hidden_size": 10**8}, "more than 100T parameters"),
        (TINY | {"layer_types": ["full_attention"]}, "every layer"),
        (TINY | {"moe_layers": [0] * 1001}, "at most 1,000 entries"),
        (TINY | {"num_experts": 4, "num_experts_per_tok": 5}, "num_experts_per_tok"),
        (TINY | {"model_type": ["llama"]}, "model_type must be text"),
        (TINY | {"quantization_config": "fp8"}, "must be an object"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_broken_huge_or_foreign_file_gets_a_message_that_names_the_cause(content, cause):
    with pytest.raises(Refused, match=cause):
        read_config(decode(json.dumps(content) if isinstance(content, dict) else content))


def test_a_config_pasted_in_a_code_fence_or_with_its_numbers_as_text_is_read():
    content = json.dumps({key: str(value) for key, value in TINY.items()})
    assert read_config(decode(f"```json\n{content}\n```\n")).parameters == TINY_PARAMETERS


def test_a_link_carries_only_what_was_read():
    counted = read_config(TINY | {"comment": "".join(map(str, range(20_000)))})
    assert len(counted.reference) < 300
    assert model(counted.reference).parameters == TINY_PARAMETERS


@pytest.mark.parametrize("reference", ["config:", "config:!!", "config:é", "config:eJwDAAAAAAE"])
def test_a_damaged_link_says_so(reference):
    with pytest.raises(Refused, match="damaged"):
        model(reference)


@pytest.mark.parametrize("name", ["llama-3.1-70b", "LLAMA 3.1 70B", "meta-llama/Llama-3.1-70B-Instruct"])
def test_a_preset_is_found_under_its_usual_names_without_the_hub(name):
    assert model(name).parameters == 70_553_706_496


def test_every_preset_is_exact_and_has_no_notes():
    assert [(model(preset.name).exact, model(preset.name).notes) for preset in PRESETS] == [(True, ())] * len(
        PRESETS
    )


KEYS = sorted(
    {key for family in FAMILIES.values() for key in family.defaults}
    | {*SYNONYMS, "text_config", "vision_config", "audio_config", "quantization_config", "bits", "group_size"}
    | {
        "config_groups",
        "ignore",
        "hybrid_override_pattern",
        "per_layer_config",
        "block_configs",
        "patch_size",
    }
    | {"moe_layer_freq", "compress_ratios", "engram_layer_ids", "engram_num_embeddings", "ple_layer_ids"}
    | {"linear_attn_config", "kv_source_layer_ids", "rope_scaling", "factor", "dynamic", "quantized_layers"}
    | {"moe_layers", "mlp_layer_types", "model_type", "hidden_act", "word_embed_proj_dim", "attn_config"}
)
SCALARS = st.none() | st.booleans() | st.integers(-1, 9) | st.integers() | st.floats() | st.text(max_size=3)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=4,
)
CHANGES = st.dictionaries(st.sampled_from(KEYS), st.integers(0, 9) | VALUES, max_size=3)


@pytest.mark.slow
@settings(max_examples=150)
@given(
    st.sampled_from([*FAMILIES, *MULTIMODAL, "new"]), CHANGES, st.sampled_from(["serve", "qlora", "pretrain"])
)
def test_any_config_is_sized_or_refused(family, changes, job):
    try:
        counted = read_config(TINY | {"model_type": family, "hybrid_override_pattern": "M*"} | changes)
    except Refused:
        return
    result = answer(Question(counted, Job(job, tokens=10**9)), [Supply(GPUS["H100"])])
    assert 0 < counted.active_parameters <= counted.parameters == unpack(counted.reference).parameters
    assert json.dumps([report(result), working(result)], allow_nan=False)
