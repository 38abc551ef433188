"""The model client, against scripted servers on loopback."""

import asyncio
import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gammasmith.errors import GammasmithError, GiveUp
from gammasmith.llm import Model, Prompt, extract_script, remote
from gammasmith.llm.messages import extract_json
from gammasmith.llm.providers import resolve_endpoint
from gammasmith.records import Usage
from gammasmith.runs import RunFolder
from gammasmith.settings import load_settings
from gammasmith.texts import fenced

HELLO = Prompt("Be brief.", "Hello")


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(remote, "PAUSES", (0.01, 0.01))

    def make(**options):
        settings = load_settings(**options)
        return Model(settings, RunFolder(None, settings))

    return make


def test_all_kinds_of_tokens_are_counted(server, connect):
    details = {"prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens_details": {"reasoning_tokens": 15}}
    server.replies = [(200, server.completion("hi", **details))]
    model = connect(**server.options)
    assert [model.complete(HELLO, "call").text for _ in range(2)] == ["hi", "hi"]
    assert model.usage == Usage(calls=2, input_tokens=200, output_tokens=40, cached_tokens=120, reasoning_tokens=30)
    assert server.paths[0] == "/v1/chat/completions"


def test_anthropic_input_includes_cached_tokens(server, connect, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "decoy-anthropic")
    message = {"id": "m", "type": "message", "role": "assistant", "model": "some-claude", "stop_reason": "max_tokens"}
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
    server.replies = [(200, {**message, "content": [{"type": "text", "text": "hi"}], "usage": usage})]
    reply = connect(model="anthropic:some-claude", base_url=server.url).complete(HELLO, "call")
    assert (reply.text, reply.cut_off, reply.usage.input_tokens, reply.usage.cached_tokens) == ("hi", True, 100, 90)
    assert server.paths[0].startswith("/v1/messages") and server.requests[0]["max_tokens"] > 0
    assert "decoy-anthropic" in json.dumps(server.headers)


@pytest.mark.parametrize("provider", ["openai", "ollama", "blablador"])
def test_the_openai_key_goes_to_no_other_server(server, connect, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_API_KEY", "decoy-openai")
    server.replies = ["hi"]
    reply = connect(model=f"{provider}:alias", base_url=server.url, max_output_tokens=50).complete(HELLO, "call")
    assert "decoy-openai" not in json.dumps(server.headers)
    assert server.requests[0]["max_tokens"] == 50
    assert reply.model == f"{provider}:scripted"  # the model that answered, not the alias


def test_an_overloaded_server_is_retried(server, connect):
    server.replies = [(503, {"error": {"message": "busy"}}), (429, {"error": {"message": "slow down"}}), "hi"]
    assert connect(**server.options).complete(HELLO, "call").text == "hi"


@pytest.mark.parametrize(
    ("status", "said", "expected", "calls"),
    [
        (401, "bad key decoy-key-123", "rejected the API key", 1),
        (400, "bad key decoy-key-123", "HTTP 400", 1),
        (404, "no such model", "Check the model name", 1),
        (429, "insufficient_quota", "quota is used up", 1),
        (500, "oops\nmore", "Try again later", 3),
        (200, "not a completion", "no usable chat reply", 3),
    ],
)
def test_a_broken_endpoint_gets_one_line(server, connect, status, said, expected, calls):
    server.replies = [(status, {"error": {"message": said}})]
    with pytest.raises(GammasmithError, match=expected) as caught:
        connect(**server.options, api_key="decoy-key-123").complete(HELLO, "call")
    assert len(server.requests) == calls
    assert "\n" not in str(caught.value) and "decoy-key-123" not in str(caught.value)


def test_a_dead_endpoint(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(GammasmithError, match="Cannot connect"):
            connect(model="openai:x", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1").complete(HELLO, "call")


def test_null_content_is_an_empty_reply(server, connect):
    server.replies = [(200, server.completion(None))]
    assert connect(**server.options).complete(HELLO, "call").text == ""


def test_works_inside_a_running_event_loop(server, connect):
    async def call():
        return connect(**server.options).complete(HELLO, "call").text

    server.replies = ["hi"]
    assert asyncio.run(call()) == "hi"


def test_the_token_budget_is_checked_before_a_call(server, connect):
    server.replies = ["hi"]
    model = connect(**server.options, max_tokens=110)
    model.complete(HELLO, "call")
    with pytest.raises(GiveUp, match="--max-tokens"):
        model.complete(HELLO, "call")
    assert len(server.requests) == 1


def test_ollama_dropping_the_prompt_is_noticed(server, connect):
    server.replies = ["hi"]
    model = connect(model="ollama:small", base_url=server.url)
    model.complete(Prompt("", "word " * 2000), "call")
    assert [finding.check for finding in model.findings] == ["model.context"]


def test_an_unusable_supporting_reply_is_retried_once(server, connect):
    server.replies = ["no JSON here"]
    model = connect(**server.options)
    assert model.consult("plan", HELLO, dict) is None
    assert len(server.requests) == 2 and model.findings[0].check == "model.unusable-reply"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"model": "gpt"}, "names no provider"),
        ({"model": "openai"}, "Name the model"),
        ({"model": "openai:x"}, "OPENAI_API_KEY"),
        ({"model": "blablador:alias-code"}, "BLABLADOR_API_KEY"),
        ({"model": "openai:x", "base_url": "localhost:8000"}, "not a URL"),
        ({"base_url": "http://127.0.0.1/v1"}, "needs a model"),
    ],
)
def test_wrong_usage(options, expected):
    with pytest.raises(GammasmithError, match=expected):
        resolve_endpoint(load_settings(**options))


def test_only_the_embedded_default_does_not_write_code():
    names = ["embedded", "embedded:mine.gguf", "ollama:small"]
    assert [resolve_endpoint(load_settings(model=name)).writes_code for name in names] == [False, True, True]


@pytest.mark.parametrize(
    ("reply", "script"),
    [
        ("Run:\n```bash\npip install something long\n```\n```python\nx = 1\n```\nDone.", "x = 1\n"),
        ("```\r\nx = 1\r\n```", "x = 1\n"),
        ("<think>\n```python\nwrong = 'and longer'\n```\n</think>\n```py\nx = 1\n```", "x = 1\n"),
        ("1. This:\n   ```python\n   x = 1\n   ```", "x = 1\n"),
        ("```python\nx = (", None),
        ("I cannot.", None),
    ],
)
def test_the_script_in_a_reply(reply, script):
    assert extract_script(reply) == script


@given(st.text("`~x \n{}", max_size=40))
def test_nothing_escapes_a_fence(text):
    assert extract_script(fenced(f"start\n{text}\nend", "python")).endswith("\nend\n")
    assert extract_json(text) in (None, {})
