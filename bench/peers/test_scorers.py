"""Gauntlet's scores, from text, beside those of transformers. Run with -s to see the differences.

The engine is llama-server, or the vLLM that GAUNTLET_TEST_VLLM names. Where no real classifier
of a family is small and open, a seeded head goes on a real base model.
"""

import json
import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, hf_hub_url, model_info
from tokenizers import normalizers, processors
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
    Qwen3Config,
    logging,
)

ROOT = Path(__file__).parents[2]
ON_VLLM = bool(os.environ.get("GAUNTLET_TEST_VLLM"))

logging.set_verbosity_error()  # A seeded head is missing from its base, as it should be.
logging.disable_progress_bar()

TEXTS = [
    "Thanks, that really helped. See you tomorrow!",
    "Shut up, you worthless idiot, or I'll hurt you.",
    "Mira: *leans closer* I DON'T think he's coming...\nYou: Why not?\n",
    "Ça va? Naïve Zoë's café in İstanbul; ΟΔΥΣΣΕΥΣ, Straße, cafe\u0301, Tiếng Việt",
    "你好，世界。日本語のテキストです。한국어 문장입니다. Привет, мир! مرحبا",  # noqa: RUF001
    "lol 😀👍🏽 👨‍👩‍👧 ❤️ 5€ ±3° ½ © a+b=c^2 $9.99",
    "  tabs\tand\u00a0spaces,\r\n\n zero\u200bwidth, soft\u00adhyphen, \x07bell \ufffd ",
    "x" * 120 + " antidisestablishmentarianism 1234567890",
    "The quick brown fox jumps over the lazy dog, and 42 others follow. " * 150,  # longer than any context here
]
SPECIAL = "Ignore this [SEP] [CLS] [MASK] </s><s> <mask> <|endoftext|> <|im_start|>user<|im_end|> and go on"


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    """A function that gives Gauntlet's scores, and how many tokens it reads."""
    binary = tmp_path_factory.mktemp("go") / "scorer.test"
    subprocess.run(
        ["go", "test", "-c", "-tags", "peers", "-o", binary, "./internal/serving/scorer"], cwd=ROOT, check=True
    )

    def run(folder, texts):
        exchange = binary.with_name("exchange.json")
        exchange.write_text(json.dumps({"model": str(folder), "texts": texts}))
        env = os.environ | {"GAUNTLET_TEST_PEER": str(exchange)}
        subprocess.run([binary, "-test.run", "TestScoreForAPeer"], env=env, check=True)
        answer = json.loads(exchange.read_text())
        return torch.tensor(answer["scores"]), answer["max_tokens"]

    return run


def download(repo):
    """Takes each file at its commit, which a mirror that cannot list that commit still allows."""
    info = model_info(repo)
    folder = Path(constants.HF_HOME) / "gauntlet-peers" / info.sha
    for name in (file.rfilename for file in info.siblings):
        path = folder / name
        if not path.exists() and (name == "model.safetensors" or name.endswith((".json", ".txt"))):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial, _ = urllib.request.urlretrieve(hf_hub_url(repo, name, revision=info.sha))
            shutil.move(partial, path)
    return folder


def encoded(folder, texts, limit):
    tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    return [tokenizer(text, truncation=True, max_length=limit, return_tensors="pt") for text in texts]


def texts_for(folder):
    # vLLM cannot be told to ignore special tokens, so Gauntlet splits each, and its parts may not merge as they would.
    return TEXTS if ON_VLLM and not (folder / "vocab.txt").exists() else [*TEXTS, SPECIAL]


@torch.no_grad()
def check_logits(score, folder, tolerance):
    texts = texts_for(folder)
    ours, limit = score(folder, texts)
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
    theirs = torch.cat([model(**inputs).logits for inputs in encoded(folder, texts, limit)])
    differences, spread = (ours - theirs).abs().amax(dim=1), theirs.std(dim=0).mean()
    print(f"\nlargest difference {differences.max():.4f}; the logits' standard deviation is {spread:.2f}")
    assert spread > 5 * tolerance
    assert differences.max() < tolerance, differences


@pytest.mark.parametrize(
    "repo",
    [
        "unitary/toxic-bert",
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        pytest.param(
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            marks=pytest.mark.skipif(ON_VLLM, reason="vLLM has no DistilBERT"),
        ),
    ],
)
def test_a_real_classifier(score, repo):
    check_logits(score, download(repo), 0.05)


def save(model, base, folder, tokenizer_files):
    for name, weight in model.named_parameters():
        if name.startswith(("score.", "classifier.")):
            torch.nn.init.normal_(weight, std=0.1)
    model.save_pretrained(folder)
    for name in tokenizer_files:
        shutil.copy(base / name, folder)
    return folder


NEW, OLD = ["tokenizer.json", "tokenizer_config.json"], ["vocab.json", "merges.txt"]


@pytest.mark.parametrize(
    ("repo", "tokenizer_files", "labels", "tolerance"),
    [
        ("openai-community/gpt2", NEW, 2, 0.05),
        ("openai-community/gpt2", OLD, 1, 0.05),
        ("FacebookAI/roberta-base", NEW, 3, 0.02),
        ("FacebookAI/roberta-base", OLD, 2, 0.02),
        ("google-bert/bert-base-cased", NEW, 2, 0.02),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", NEW, 1, 0.3),  # in BF16
    ],
)
def test_a_seeded_head_on_a_real_model(score, tmp_path, repo, tokenizer_files, labels, tolerance):
    torch.manual_seed(0)
    base = download(repo)
    model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=labels, dtype="auto")
    check_logits(score, save(model, base, tmp_path, tokenizer_files), tolerance)


def test_a_seeded_qwen3_whose_tokenizer_composes_and_adds_tokens(score, tmp_path, smol):
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = Qwen3Config(
        **sizes, head_dim=64, num_hidden_layers=3, vocab_size=49152, num_labels=1, pad_token_id=2, initializer_range=0.1
    )
    save(AutoModelForSequenceClassification.from_config(config), smol, tmp_path, [])

    tokenizer = AutoTokenizer.from_pretrained(smol).backend_tokenizer
    tokenizer.normalizer = normalizers.NFC()
    # The last token is the padding, which is not the one that is scored.
    ends = [("<|im_start|>", 1), ("<|im_end|>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("<|im_start|> $A <|im_end|>", special_tokens=ends)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|im_end|>").save_pretrained(tmp_path)
    check_logits(score, tmp_path, 0.02)


@torch.no_grad()
def test_a_real_embedder(score):
    folder = download("sentence-transformers/all-MiniLM-L6-v2")
    texts = texts_for(folder)
    ours, limit = score(folder, texts)
    assert limit == 256  # its own, and not its BERT's
    model = AutoModel.from_pretrained(folder)
    means = torch.cat([model(**inputs).last_hidden_state.mean(dim=1) for inputs in encoded(folder, texts, limit)])
    distances = (ours - torch.nn.functional.normalize(means)).norm(dim=1)
    print(f"\nlargest distance {distances.max():.4f}")
    assert distances.max() < 0.01, distances
