"""OpenAI's own clients against a real server, starting with the examples in the guide."""

import json
import re
import subprocess
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import openai
import pytest
from serving import KEY, REPLIES, Engine

GUIDE = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.fixture(scope="module")
def client(server, gauntlet, tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Engine) as engine:
        threading.Thread(target=engine.serve_forever).start()
        try:
            for name in REPLIES:
                recipe = tmp_path_factory.mktemp(name) / "recipe.json"
                endpoint = {"url": f"http://127.0.0.1:{engine.server_port}", "model": name}
                params = {"best_of": 1}
                recipe.write_text(json.dumps({"endpoint": endpoint, "model_name": name, "generation_params": params}))
                gauntlet("submit", recipe)
            yield openai.OpenAI(base_url=server + "/v1", api_key=KEY)
        finally:
            engine.shutdown()


def test_the_guides_example_battles_votes_and_streams(client, gauntlet, capsys):
    exec(re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1], {})
    *choices, streamed = capsys.readouterr().out.splitlines()
    assert sorted(choices) == sorted(REPLIES.values())
    assert streamed == REPLIES["kind"]
    assert [row["num_battles"] for row in json.loads(gauntlet("leaderboard", "--json"))["rows"]] == [1, 1]


def test_the_guides_go_example_battles_and_streams(client, tmp_path):
    (tmp_path / "main.go").write_text(re.search(r"```go\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1])
    (tmp_path / "go.mod").write_text("module example\n\ngo 1.26\n\nrequire github.com/openai/openai-go/v3 v3.105.0\n")
    done = subprocess.run(["go", "run", "-mod=mod", "."], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    *choices, streamed = done.stdout.splitlines()
    assert sorted(choices) == sorted(REPLIES.values())
    assert streamed == REPLIES["kind"]


def test_models_completions_and_errors_are_as_the_client_expects(client):
    assert {"arena", "champion"} < {model.id for model in client.models.list()}
    completion = client.completions.create(model="curt", prompt="Will you?", n=2)
    assert [choice.text for choice in completion.choices] == ["No.", "No."]
    assert completion.usage.prompt_tokens == len("Will you?")
    with pytest.raises(openai.NotFoundError) as refusal:
        client.chat.completions.create(model="absent", messages=[{"role": "user", "content": "Hi"}])
    assert refusal.value.code == "model_not_found"
