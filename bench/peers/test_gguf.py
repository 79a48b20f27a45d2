"""A model converted to GGUF predicts in llama-server what it does in transformers."""

import json
import subprocess

import pytest
import torch
import transformers
from llama_server import program, serving
from safetensors.torch import load_file, save_file
from tiny import CONVERTED, FAMILIES, HYBRIDS, VOCABULARY, tiny_model
from tokenizers import ByteLevelBPETokenizer

TEXT = "She'LL say: \"it's 12345 km!\"\n\n\n  नमस्ते दुनिया, 你好 (café) 🙂\t\tok  "
PROMPT = torch.randint(256, (300,), generator=torch.Generator().manual_seed(1)).tolist()
# The server keeps its state between these, so a step of one token takes the path that generation does.
LENGTHS = [1, 2, 70, 298, 299, 300]

# The most that any token's log probability may differ by, once llama-quantize has widened the file to F32 without loss.
TOLERANCE = 0.0005
# The file as it is makes llama.cpp round activations to 16 bits. That can tip a close choice between
# experts, so this bounds the median over the lengths.
ROUNDED_TOLERANCE = 0.2


def save(model, folder, **options):
    """Saves the model with Qwen's tokenizer, which as in Qwen's repos has fewer tokens than the embedding has rows."""
    learner = ByteLevelBPETokenizer()
    learner.pre_tokenizer.use_regex = False  # Merges that span words show where words are cut.
    learner.train_from_iterator([TEXT], model.config.get_text_config().vocab_size - 20, 1, show_progress=False)
    learned = json.loads(learner.to_str())["model"]
    kind = transformers.Qwen3_5Tokenizer if "qwen3_5" in model.config.model_type else transformers.Qwen2Tokenizer
    kind(learned["vocab"], [tuple(pair) for pair in learned["merges"]]).save_pretrained(folder)
    model.save_pretrained(folder, **options)
    return folder


def predictions(model, folder):
    """What transformers computes, in float32, from the files in folder."""
    loaded, found = type(model).from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not any(found.values()), found
    for name, module in loaded.named_modules():
        if name.endswith("act_fn") and "gemma" in loaded.config.model_type:  # ggml looks GELU up in a table of F16.
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].half().float())
            module.register_forward_hook(lambda _, __, output: output.half().float())
    with torch.no_grad():
        return loaded(torch.tensor([PROMPT])).logits[0, [n - 1 for n in LENGTHS]].log_softmax(-1)


def convert(gauntlet, source):
    gauntlet("quantize", source, source.parent / "gguf", "--mode", "none", "--engine", "llama.cpp")
    return source.parent / "gguf" / "model.gguf"


def differences(gauntlet, source, expected):
    """Converts source, and returns the figures that TOLERANCE and ROUNDED_TOLERANCE bound."""
    gguf, wide = convert(gauntlet, source), source.parent / "f32.gguf"
    subprocess.run([program("llama-quantize"), gguf, wide, "f32", "1"], check=True, capture_output=True)
    prompts = [PROMPT[:length] for length in LENGTHS]
    with serving(wide) as first, serving(gguf) as second:
        exact, rounded = ((s.predictions(prompts, VOCABULARY) - expected).abs().amax(1) for s in (first, second))
    print(f"largest difference: {exact.max():.6f} in F32; as it is, {rounded.max():.4f}, median {rounded.median():.4f}")
    return exact.max().item(), rounded.median().item()


def assert_predicts(gauntlet, source, expected):
    exact, rounded = differences(gauntlet, source, expected)
    assert exact < TOLERANCE
    assert rounded < ROUNDED_TOLERANCE


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize("family", [*FAMILIES, *HYBRIDS, *CONVERTED])
def test_every_family_and_type(gauntlet, tmp_path, family, dtype):
    model = tiny_model(family).to(getattr(torch, dtype))
    source = save(model, tmp_path / "source")
    assert_predicts(gauntlet, source, predictions(model, source))


def store_as_fp8(folder, area):
    """Rewrites the projections with a scale for each area, and returns the weights that they now stand for."""
    stored, meant = {}, load_file(folder / "model.safetensors")
    for name, weight in meant.items():
        stored[name] = weight
        if not name.endswith(("_proj.weight", "_qkv.weight", "_z.weight")) or "visual" in name:
            continue
        height, width = area[0] or weight.shape[0], area[1] or weight.shape[1]
        scales = torch.max_pool2d(weight.float().abs()[None], (height, width), ceil_mode=True)[0] / 448
        spread = scales.repeat_interleave(height, 0).repeat_interleave(width, 1)[: weight.shape[0], : weight.shape[1]]
        stored[name] = (weight / spread).to(torch.float8_e4m3fn)
        stored[name + ("_scale_inv" if all(area) else "_scale")] = scales if any(area) else scales.squeeze()
        meant[name] = (stored[name].float() * spread).bfloat16()
    save_file(stored, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"] = {"quant_method": "fp8", "activation_scheme": "dynamic"}
    (folder / "config.json").write_text(json.dumps(config))
    return meant


@pytest.mark.parametrize("area", [(0, 0), (1, 0), (128, 128)], ids=["tensor", "channel", "block"])
@pytest.mark.parametrize("family", [*FAMILIES, *HYBRIDS])
def test_every_family_from_fp8(gauntlet, tmp_path, family, area):
    model = tiny_model(family)
    source, widened = save(model, tmp_path / "source"), save(model, tmp_path / "widened")
    save_file(store_as_fp8(source, area), widened / "model.safetensors", {"format": "pt"})
    assert_predicts(gauntlet, source, predictions(model, widened))


@pytest.mark.parametrize("as_on_the_hub", [True, False])
@pytest.mark.parametrize("family", ["qwen3_moe", "qwen3_5_moe"])
def test_experts_fused_or_apart_in_shards(gauntlet, tmp_path, family, as_on_the_hub):
    model = tiny_model(family).float()
    source = save(model, tmp_path / "source", save_original_format=as_on_the_hub, max_shard_size="1MB")
    names = json.loads((source / "model.safetensors.index.json").read_text())["weight_map"]
    assert any(name.endswith("gate_up_proj") for name in names) != as_on_the_hub
    assert_predicts(gauntlet, source, predictions(model, source))


def rope(kind, **more):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, "factor": 4.0, **more}}


# Phi-4-mini's kind. The engine holds no more than the original context, so both use the short factors.
FACTORS = {"short_factor": [1 + i / 4 for i in range(12)], "long_factor": [2.0 + i for i in range(12)]}
LONG_ROPE = {
    "max_position_embeddings": 4096,
    "original_max_position_embeddings": 512,
    "rope_parameters": {"rope_type": "longrope", "rope_theta": 500.0, "partial_rotary_factor": 0.75, **FACTORS},
}


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("qwen2", {"tie_word_embeddings": True}),
        ("qwen3_5", {"tie_word_embeddings": True}),
        ("llama", {"attention_bias": True, "mlp_bias": True}),
        ("llama", rope("llama3", low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=128)),
        ("mistral", rope("linear")),
        ("gemma3_text", {"final_logit_softcapping": 2.0}),
        ("phi3", {"partial_rotary_factor": 0.75, "tie_word_embeddings": True}),
        ("phi3", LONG_ROPE),
        ("qwen3", rope("yarn", original_max_position_embeddings=128)),
        ("qwen3_5_moe_text", rope("yarn", original_max_position_embeddings=128, partial_rotary_factor=0.5)),
    ],
)
def test_settings(gauntlet, tmp_path, family, changes):
    model = tiny_model(family, **changes).float()
    source = save(model, tmp_path / "source")
    assert_predicts(gauntlet, source, predictions(model, source))


def test_a_head_that_was_trained_apart_from_its_tied_embedding(gauntlet, tmp_path):
    model = tiny_model("llama").float()
    source = save(model, tmp_path / "source")
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": True}))
    assert_predicts(gauntlet, source, predictions(model, source))


def test_gemma_with_the_config_of_googles_own_files(gauntlet, tmp_path):
    model = tiny_model("gemma3").float()
    source = save(model, tmp_path / "source")
    config = json.loads((source / "config.json").read_text())
    for key in ("layer_types", "rope_parameters", "tie_word_embeddings"):
        del config["text_config"][key]
    del config["tie_word_embeddings"]
    config["text_config"] |= {"sliding_window_pattern": 2, "rope_scaling": {"rope_type": "linear", "factor": 8.0}}
    (source / "config.json").write_text(json.dumps(config))
    assert_predicts(gauntlet, source, predictions(model, source))


@pytest.mark.parametrize("family", ["qwen3", "qwen3_5_moe_text"])
def test_text_is_cut_into_the_same_tokens(gauntlet, tmp_path, family):
    source = save(tiny_model(family, vocab_size=384), tmp_path / "source")
    text = TEXT + "<|endoftext|>"
    with serving(convert(gauntlet, source)) as server:
        tokens = server.ask("/tokenize", content=text, add_special=True)["tokens"]
    assert tokens == transformers.AutoTokenizer.from_pretrained(source).encode(text)


def forgetful(family):
    """Its linear attention decays faster."""
    model = tiny_model(family)
    for name, parameter in model.named_parameters():
        parameter.data += name.endswith("A_log")
    return model


def other_seed(family):
    return tiny_model(family, seed=1)


def other_rope(family):
    return tiny_model(family, rope_parameters={"rope_theta": 2e4})


@pytest.mark.parametrize(
    ("family", "other"),
    [("llama", other_seed), ("qwen3_moe", other_rope), ("qwen3_5_moe_text", other_rope), ("qwen3_5_moe", forgetful)],
)
def test_a_different_model_is_told_apart(gauntlet, tmp_path, family, other):
    model = tiny_model(family)
    expected = predictions(model, save(model, tmp_path / "model"))
    exact, _ = differences(gauntlet, save(other(family), tmp_path / "other"), expected)
    assert exact > 100 * TOLERANCE
