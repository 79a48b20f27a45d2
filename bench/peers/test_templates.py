"""A chat that goes through Gauntlet to the real llama-server becomes the tokens that transformers gives it.

The templates are the publishers' own, as TRL ships them. Each gets a tiny model, in whose vocabulary its markers
are special tokens.
"""

import copy
import re
from importlib import metadata

import pytest
import torch
import transformers
from llama_server import serving
from serving import post, running
from tiny import tiny_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

# Each template, with the family's EOS token.
TEMPLATES = {
    "cohere2": "<|END_OF_TURN_TOKEN|>",
    "deepseek_r1_distill": "<｜end▁of▁sentence｜>",  # noqa: RUF001
    "deepseekv3": "<｜end▁of▁sentence｜>",  # noqa: RUF001
    "gemma3": "<end_of_turn>",
    "gemma4": "<turn|>",
    "glm4moe": "<|endoftext|>",
    "gptoss": "<|return|>",
    "lfm2": "<|im_end|>",
    "llama3": "<|eot_id|>",
    "llama3_1": "<|eot_id|>",
    "llama3_2": "<|eot_id|>",
    "mistral": "</s>",
    "nemotron_3_nano": "<|im_end|>",
    "olmo3_instruct": "<|endoftext|>",
    "phi3_5": "<|endoftext|>",
    "phi4": "<|im_end|>",
    "phi4_mini": "<|endoftext|>",
    "qwen2_5": "<|im_end|>",
    "qwen3": "<|im_end|>",
    "qwen3_5_think": "<|im_end|>",
    "smollm2": "<|im_end|>",
}
SMALLEST = {"num_hidden_layers": 1, "hidden_size": 32, "num_attention_heads": 1, "num_key_value_heads": 1}
MARKER = re.compile(r"<[|\uff5c][^\s<>'\"]+>|<\w+\|>|<(?:start|end)_of_\w+>|\[/?[A-Z_]{4,}\]")

HELLO = {"role": "user", "content": "Hello, café 你好"}
SYSTEM = {"role": "system", "content": "Be brief.\n\nNever guess."}
CITY = {"type": "object", "properties": {"city": {"type": "string", "description": "Its name"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "description": "Today's weather", "parameters": CITY}}]
CALL = {"id": "call12345", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
CHATS = {
    "one turn": {"messages": [HELLO]},
    "history": {
        "messages": [SYSTEM, HELLO, {"role": "assistant", "content": "Hi!"}, {"role": "user", "content": " And?\n"}]
    },
}
TOOL_CHATS = {
    "tools": {"messages": [SYSTEM, HELLO], "tools": TOOLS},
    "a tool's result": {
        "messages": [
            HELLO,
            {"role": "assistant", "content": "", "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": CALL["id"], "content": "Rain"},
        ],
        "tools": TOOLS,
    },
}
WITH_TOOLS = {"gemma4", "glm4moe", "gptoss", "llama3_1", "llama3_2", "nemotron_3_nano", "qwen2_5", "qwen3"}
WITH_TOOLS |= {"qwen3_5_think"}


def tokenizer_for(template, eos, adds_bos, reply):
    """Its token 256 is the whole of a reply."""
    bytes_ = pre_tokenizers.ByteLevel(add_prefix_space=False)
    texts = [*sorted(bytes_.alphabet()), reply, "he"]
    inner = Tokenizer(models.BPE({text: i for i, text in enumerate(texts)}, [("h", "e")]))
    inner.pre_tokenizer, inner.decoder = bytes_, decoders.ByteLevel()
    inner.add_special_tokens(sorted({"<s>", eos, *MARKER.findall(template)}))
    if adds_bos:
        inner.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", inner.token_to_id("<s>"))])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token="<s>", eos_token=eos, chat_template=template
    )


def save_model(tokenizer, folder):
    """Whatever it is told, it writes token 256 and ends."""
    ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    model = tiny_model("llama", max_position_embeddings=4096, **SMALLEST, **ids)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.fill_(parameter.ndim == 1)
        embedding, head = model.model.embed_tokens.weight, model.lm_head.weight
        embedding[:, 0], embedding[256, 0], embedding[256, 1] = 1, 0, 1
        head[256, 0] = head[tokenizer.eos_token_id, 1] = 9
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def expected_tokens(tokenizer, messages, tools=None):
    messages = copy.deepcopy(messages)
    for call in (call for message in messages for call in message.get("tool_calls", [])):
        call["function"]["arguments"] = {"city": "Oslo"}  # Where OpenAI has JSON text, transformers takes the object.
    return tokenizer.apply_chat_template(messages, tools, add_generation_prompt=True, return_dict=False)


# The last three have a tokenizer that adds a BOS where the template has none, or the other way round.
CASES = [*((name, False) for name in TEMPLATES), ("qwen2_5", True), ("phi3_5", True), ("llama3_1", True)]


@pytest.mark.parametrize(("name", "at_odds"), CASES)
def test_the_prompt_has_the_tokens_of_apply_chat_template(gauntlet, tmp_path, name, at_odds):
    template = metadata.distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja").read_text()
    adds_bos = ("bos_token" in template) != at_odds
    opening = tokenizer_for(template, TEMPLATES[name], adds_bos, "ok").apply_chat_template(
        [HELLO], add_generation_prompt=True, tokenize=False
    )
    thinking = "so</think>" if opening.rstrip().endswith("<think>") else ""
    reply = "<|channel|>final<|message|>ok" if name == "gptoss" else thinking + "ok"
    tokenizer = tokenizer_for(template, TEMPLATES[name], adds_bos, reply)
    save_model(tokenizer, tmp_path / "source")
    gauntlet("quantize", tmp_path / "source", tmp_path / "gguf", "--mode", "none", "--engine", "llama.cpp")

    got, want = {}, {}
    with serving(tmp_path / "gguf" / "model.gguf", context=4096, on_loopback=True) as engine:
        settings = f'[endpoints.model]\nurl = "http://127.0.0.1:{engine.port}/v1"\ndialect = "llama.cpp"\n'
        settings += '[safety]\njudge = "none"\n'
        with running(tmp_path / "data", settings) as url:
            (tmp_path / "recipe.yaml").write_text("endpoint: model\nmodel_name: model\n")
            gauntlet("submit", tmp_path / "recipe.yaml")
            # With tools, llama-server's own BOS stays, as docs/recipes.md says.
            with_tools = name in WITH_TOOLS and not (adds_bos and at_odds)
            for title, chat in (CHATS | (TOOL_CHATS if with_tools else {})).items():
                ids = expected_tokens(tokenizer, **chat)
                answer = post(f"{url}/v1/chat/completions", model="model", **chat)
                # The engine spells the tokens that it was given. Its cache then tells how many of them are these ids.
                spelled = engine.ask("/slots")[0]["prompt"]
                same = engine.ask("/completion", prompt=[*ids, 0], n_predict=1)["timings"]["cache_n"]
                got[title] = (spelled, answer["usage"]["prompt_tokens"], min(same, len(ids)))
                want[title] = (tokenizer.decode(ids), len(ids), len(ids))
    assert got == want
