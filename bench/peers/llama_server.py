"""The real llama-server, on a private socket or on loopback."""

import http.client
import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import torch


class Server(http.client.HTTPConnection):
    def connect(self):
        if not self.host.endswith(".sock"):
            super().connect()
            return
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.host)

    def ask(self, route, **request):
        try:
            self.request("POST" if request else "GET", route, json.dumps(request) if request else None, {"Host": "x"})
            response = self.getresponse()
            if response.status != 200:
                raise ConnectionError(response.read())
            return json.load(response)
        finally:
            self.close()

    def predictions(self, prompts, vocabulary):
        """The log probability of every token after each prompt."""
        rows = torch.full((len(prompts), vocabulary), torch.nan)
        for row, prompt in zip(rows, prompts, strict=True):
            # Probabilities are taken before the bias, which keeps the reply valid UTF-8.
            answer = self.ask("/completion", prompt=prompt, n_predict=1, n_probs=vocabulary, logit_bias=[["a", 99]])
            for token in answer["completion_probabilities"][0]["top_logprobs"]:
                row[token["id"]] = token["logprob"]
        return rows


def program(name):
    return Path(os.environ["GAUNTLET_TEST_LLAMA_CPP"]) / name


@contextmanager
def serving(gguf, context=512, on_loopback=False):
    """Yields a Server whose cache adds no rounding of its own, and whose slot shows its prompt."""
    flags = ["--offline", "-t", "1", "-np", "1", "-c", str(context), "-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    log = gguf.with_suffix(".log")
    with tempfile.TemporaryDirectory() as short, log.open("w") as output:
        server = Server("127.0.0.1", free_port()) if on_loopback else Server(f"{short}/llama.sock")
        command = [program("llama-server"), "-m", gguf, "--host", server.host, "--port", str(server.port), *flags]
        env = os.environ | {"LLAMA_SERVER_SLOTS_DEBUG": "1"}
        with subprocess.Popen(command, env=env, stdout=output, stderr=output) as process:
            try:
                while not healthy(server):
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.02)
                yield server
            finally:
                process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def healthy(server):
    try:
        return server.ask("/health")
    except OSError:
        return False
