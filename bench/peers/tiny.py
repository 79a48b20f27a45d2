"""Tiny models of each family, with seeded random weights, made and saved by transformers itself."""

import copy

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

VOCABULARY = 320

DENSE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.08,
    "bos_token_id": 256,
    "eos_token_id": 256,
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 128}

FAMILIES = {
    "llama": (transformers.LlamaForCausalLM, DENSE),
    "mistral": (transformers.MistralForCausalLM, DENSE | {"head_dim": 64}),
    "qwen2": (transformers.Qwen2ForCausalLM, DENSE),
    "qwen3": (transformers.Qwen3ForCausalLM, DENSE | {"head_dim": 64}),
    "qwen3_moe": (transformers.Qwen3MoeForCausalLM, DENSE | EXPERTS | {"head_dim": 64, "norm_topk_prob": True}),
}

# Qwen3.5: two layers in three have linear attention, with three value heads to each key head.
HYBRID = DENSE | {
    "num_hidden_layers": 3,
    "layer_types": ["linear_attention", "linear_attention", "full_attention"],
    "head_dim": 64,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "rope_parameters": {"rope_theta": 1e4, "partial_rotary_factor": 0.25, "mrope_section": [3, 3, 2]},
}
HYBRID_EXPERTS = HYBRID | EXPERTS | {"shared_expert_intermediate_size": 256}
VISION = {"depth": 1, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2, "out_hidden_size": 128}

HYBRIDS = {
    "qwen3_5": (transformers.Qwen3_5ForConditionalGeneration, {"text_config": HYBRID, "vision_config": VISION}),
    "qwen3_5_moe": (
        transformers.Qwen3_5MoeForConditionalGeneration,
        {"text_config": HYBRID_EXPERTS, "vision_config": VISION},
    ),
    "qwen3_5_moe_text": (transformers.Qwen3_5MoeForCausalLM, HYBRID_EXPERTS),
}

# Gemma 3: two layers in three see only a window, and turn their positions at another speed.
GEMMA = DENSE | {
    "num_hidden_layers": 3,
    "layer_types": ["sliding_attention", "sliding_attention", "full_attention"],
    "head_dim": 64,
    "sliding_window": 32,
    "query_pre_attn_scalar": 48,
    "rope_parameters": {
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e5},
        "sliding_attention": {"rope_type": "default", "rope_theta": 500.0},
    },
}
TOWER = {"num_hidden_layers": 1, "hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "image_size": 28}
TOWER |= {"patch_size": 14}

# These are checked as converted files only.
CONVERTED = {
    "gemma3_text": (transformers.Gemma3ForCausalLM, GEMMA),
    "gemma3": (
        transformers.Gemma3ForConditionalGeneration,
        {"text_config": GEMMA, "vision_config": TOWER, "mm_tokens_per_image": 4},
    ),
    "phi3": (transformers.Phi3ForCausalLM, DENSE | {"pad_token_id": 256}),
    "mistral3": (
        transformers.Mistral3ForConditionalGeneration,
        {
            "text_config": DENSE | {"model_type": "mistral", "head_dim": 64, "sliding_window": None},
            "vision_config": TOWER | {"model_type": "pixtral", "head_dim": 16},
            "tie_word_embeddings": False,
        },
    ),
}


def tiny_model(family, seed=0, **changes):
    """Norms and biases are moved off their starting values, at which a mix-up of them would not show."""
    torch.manual_seed(seed)
    model_class, settings = (FAMILIES | HYBRIDS | CONVERTED)[family]
    model = model_class(model_class.config_class(**copy.deepcopy(settings | changes)))
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.endswith("A_log"):  # Left as it starts, linear attention forgets all but the last token or two.
                parameter.copy_(torch.linspace(-6, -1, len(parameter)))
            if parameter.ndim == 1:
                parameter.add_(0.2 * torch.randn_like(parameter))
    return model.to(torch.bfloat16).eval()


def save(model, folder, **options):
    """Saves the model with a tokenizer of single bytes, and returns the folder."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|endoftext|>").save_pretrained(folder)
    model.save_pretrained(folder, **options)
    return folder
