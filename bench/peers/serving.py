"""A real server on loopback, and an engine for its contestants."""

import json
import os
import re
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

KEY = "gk_only_for_these_tests"
REPLIES = {"kind": "Gladly, and thank you.", "curt": "No."}


class Engine(BaseHTTPRequestHandler):
    """As much of vLLM as a contestant needs. Each of its models says one thing."""

    def do_GET(self):
        self.answer(data=[{"id": name, "max_model_len": 4096} for name in REPLIES])

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            text = request.get("prompt") or "".join(message["content"] for message in request["messages"])
            self.answer(tokens=list(text.encode()), count=len(text.encode()))
            return
        text, stream = REPLIES[request["model"]], request.get("stream")
        choice = {"delta" if stream else "message": {"content": text}} if "messages" in request else {"text": text}
        self.answer(stream, choices=[choice | {"finish_reason": "stop"}])

    def answer(self, stream=False, **body):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
        self.end_headers()
        text = json.dumps(body)
        self.wfile.write((f"data: {text}\n\ndata: [DONE]\n\n" if stream else text).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("data")) as url:
        yield url


@contextmanager
def running(data, settings=""):
    """Yields the address of a server, which commands are pointed at too."""
    file = data.with_suffix(".toml")
    file.write_text(settings)
    binary = os.environ.get("GAUNTLET", Path(__file__).parents[2] / "gauntlet")
    command = [binary, "serve", "--data", data, "--config", file, "--listen", "127.0.0.1:0"]
    env = os.environ | {"GAUNTLET_ADMIN_KEY": KEY, "GAUNTLET_RUNTIME_KIND": "none", "GAUNTLET_STRESS_COUNT": "3"}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            announcement = next(line for line in process.stderr if "Gauntlet is listening" in line)
            url = re.search(r"http://[0-9.:]+", announcement)[0]
            threading.Thread(target=process.stderr.read).start()
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("GAUNTLET_URL", url)
                patch.setenv("GAUNTLET_KEY", KEY)
                yield url
        finally:
            process.terminate()


def post(url, **body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Authorization": f"Bearer {KEY}"})
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        refusal.add_note(refusal.read().decode())
        raise
