"""Gauntlet's flags, variables, requests and architectures, put to vLLM's own code. No GPU is needed.

The inputs are golden files that the Go tests keep equal to what Gauntlet really sends.
"""

import argparse
import copy
import json
import re
from importlib import metadata
from pathlib import Path

import pytest

INTERNAL = Path(__file__).parents[2] / "internal"


def lines(path):
    found = (INTERNAL / path).read_text().splitlines()
    assert found, path
    return found


def bodies(route):
    found = [line.split(" ", 1) for line in lines("serving/engine/testdata/vllm-requests.txt")]
    routes = {"/tokenize", "/detokenize", "/v1/completions", "/v1/chat/completions", "/classify", "/v1/embeddings"}
    assert {path for path, _ in found} == routes
    return [json.loads(body) for path, body in found if path == route]


NEED_A_GPU_TO_IMPORT = {"DeepseekV4ForConditionalGeneration", "Inkling2ForConditionalGeneration"}
COMMANDS = [
    *(line.split()[2:] for line in lines("serving/fleet/process/testdata/vllm-commands.txt")),
    *(["serve", "/weights", *line.split()] for line in lines("serving/vllm/testdata/args.txt")),
]


@pytest.fixture(scope="module")
def serve():
    """vLLM's `serve` command, the parser of the whole program, and the command's own."""
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    command, parser = ServeSubcommand(), FlexibleArgumentParser()
    return command, parser, command.subparser_init(parser.add_subparsers(dest="subparser"))


def test_this_is_the_release_that_gauntlet_names():
    named = re.search(r'const Version = "(.+)"', (INTERNAL / "serving/vllm/find.go").read_text())
    assert named[1] == metadata.version("vllm")


@pytest.mark.parametrize("argv", COMMANDS, ids=lambda argv: argv[argv.index("--served-model-name") + 1])
def test_the_parser_takes_the_command_line(serve, argv):
    command, parser, own = serve
    args = parser.parse_args(argv)
    command.validate(args)

    for flag in (word for word in argv if word.startswith("--")):
        action = own._option_string_actions[flag]  # The parser would also take an abbreviation.
        assert not getattr(action, "deprecated", False), flag
        if not isinstance(action, argparse.BooleanOptionalAction) and action.nargs != 0:
            given, read = argv[argv.index(flag) + 1], getattr(args, action.dest)
            if given.startswith("{"):
                assert json.loads(given).items() <= vars(read).items(), flag
                continue
            assert read in (given, [given]) or read == (-1 if given == "auto" else float(given)), flag
    assert args.trust_remote_code is False


def test_vllm_reads_every_variable_that_is_named_for_it():
    from vllm import envs

    assert set(lines("serving/fleet/process/testdata/vllm-variables.txt")) <= envs.environment_variables.keys()


def read_by(schema, body):
    """Returns the request, having checked that no field was ignored or changed."""
    request = schema.model_validate(copy.deepcopy(body))
    assert not request.model_extra
    assert json.loads(request.model_dump_json(include=set(body), exclude_unset=True)) == body
    return request


@pytest.mark.parametrize("body", bodies("/tokenize"))
def test_the_schema_takes_a_tokenize_request(body):
    from vllm.entrypoints.serve.tokenize.protocol import TokenizeChatRequest, TokenizeCompletionRequest

    read_by(TokenizeChatRequest if "messages" in body else TokenizeCompletionRequest, body)


@pytest.mark.parametrize("body", bodies("/detokenize"))
def test_the_schema_takes_a_detokenize_request(body):
    from vllm.entrypoints.serve.tokenize.protocol import DetokenizeRequest

    read_by(DetokenizeRequest, body)


@pytest.mark.parametrize("body", bodies("/v1/chat/completions"))
def test_a_chat_request_reaches_the_sampler(body):
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

    params = read_by(ChatCompletionRequest, body).to_sampling_params(32, {})
    for name in body.keys() & {"temperature", "top_p", "top_k", "min_p", "seed", "repetition_penalty", "n", "stop"}:
        assert getattr(params, name) == body[name], name


def test_vllm_has_every_parser_that_gauntlet_names():
    from vllm.reasoning import ReasoningParserManager
    from vllm.tool_parsers import ToolParserManager

    rules = (INTERNAL / "serving/vllm/parsers.go").read_text().split("reasoningParsers =")
    for text, manager in zip(rules, (ToolParserManager, ReasoningParserManager), strict=True):
        names = set(re.findall(r'\{"(\w+)", \[\]string', text))
        assert names
        assert names <= set(manager.list_registered())


@pytest.mark.parametrize("body", bodies("/v1/completions"))
def test_a_completion_request_reaches_the_sampler_whatever_the_models_defaults(body):
    from vllm.entrypoints.openai.completion.protocol import CompletionRequest

    defaults = {"temperature": 1.7, "top_p": 0.17, "top_k": 17, "min_p": 0.17, "repetition_penalty": 1.7}
    params = read_by(CompletionRequest, body).to_sampling_params(body["max_tokens"], defaults)
    unread = {"top_k"} if body["temperature"] == 0 else set()  # vLLM resets it for greedy decoding.
    for name in body.keys() - {"model", "prompt", "add_special_tokens"} - unread:
        assert getattr(params, name) == body[name], name


def test_a_scorer_is_asked_for_its_numbers_before_any_activation():
    from vllm.entrypoints.pooling.classify.protocol import ClassificationCompletionRequest
    from vllm.entrypoints.pooling.embed.protocol import EmbeddingCompletionRequest

    for route, schema in {
        "/classify": ClassificationCompletionRequest,
        "/v1/embeddings": EmbeddingCompletionRequest,
    }.items():
        for body in bodies(route):
            assert read_by(schema, body).to_pooling_params().use_activation is False


def test_every_architecture_generates_text():
    from vllm.model_executor.models import ModelRegistry, is_text_generation_model, registry

    names = {line.split()[0] for line in lines("model/checkpoint/architectures.txt")}
    assert names <= ModelRegistry.get_supported_archs()
    # The other tables hold embedding and speech models too, so there the class must say what it is.
    others = names - registry._TEXT_GENERATION_MODELS.keys() - NEED_A_GPU_TO_IMPORT
    assert {
        name for name in others if not is_text_generation_model(ModelRegistry.models[name].load_model_cls())
    } == set()
    assert NEED_A_GPU_TO_IMPORT.issubset(registry._MULTIMODAL_MODELS)


def test_a_model_type_is_listed_where_transformers_needs_no_remote_code():
    from transformers.models.auto import modeling_auto as auto

    tables = (auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES)
    known = {(name, kind) for table in tables for kind, name in table.items()}
    listed = [tuple(line.split()) for line in lines("model/checkpoint/architectures.txt")]
    assert {line for line in listed if len(line) == 2} <= known
    assert not {line[0] for line in listed if len(line) == 1} & {name for name, _ in known}
