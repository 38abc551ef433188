"""Model services, through pydantic-ai. This is the only layer that retries."""

from __future__ import annotations

import asyncio
import json
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from pydantic_ai import direct
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.settings import ModelSettings

from gammasmith.errors import GammasmithError
from gammasmith.llm.messages import Prompt, Reply
from gammasmith.llm.providers import PROVIDERS, Endpoint
from gammasmith.records import Usage
from gammasmith.settings import public_url
from gammasmith.texts import one_line

PAUSES = (0.5, 2.0, 6.0)
LONGEST_PAUSE = 60.0
# Without an explicit key the SDKs would send the one they find in the environment.
NO_KEY = "no-key"


class Remote:
    def __init__(self, endpoint: Endpoint, notify: Callable[[str], None], throttle: Callable[[], None] | None) -> None:
        self.endpoint, self.notify, self.throttle = endpoint, notify, throttle
        self.where = public_url(endpoint.url)

    def close(self) -> None:
        """Each call closes its own connection."""

    def complete(self, prompt: Prompt, seconds: float) -> Reply:
        deadline = time.monotonic() + seconds
        for pause in (*PAUSES, None):
            if self.throttle:
                waiting_since = time.monotonic()
                self.throttle()
                deadline += time.monotonic() - waiting_since
            try:
                return self._reply(self._call(prompt, max(deadline - time.monotonic(), 0.1)))
            except Exception as error:
                message, wait = self._explain(error, seconds)
                if wait is None or pause is None or time.monotonic() + max(wait, pause) > deadline:
                    key = self.endpoint.key
                    raise GammasmithError(message.replace(key, "[key]") if key else message) from None
                self.notify(f"{self.where} did not answer; trying again")
                time.sleep(max(wait, pause))
        raise AssertionError("unreachable")

    def _call(self, prompt: Prompt, seconds: float) -> ModelResponse:
        # Its own thread and loop, so that a notebook's running loop does not matter.
        answer: Future[ModelResponse] = Future()

        def work() -> None:
            try:
                answer.set_result(asyncio.run(asyncio.wait_for(self._request(prompt, seconds), seconds)))
            except BaseException as error:
                answer.set_exception(error)

        with warnings.catch_warnings(action="ignore"):  # about unknown prices and model names
            threading.Thread(target=work, daemon=True).start()
            return answer.result()

    async def _request(self, prompt: Prompt, seconds: float) -> ModelResponse:
        endpoint = self.endpoint
        messages = [ModelRequest(parts=[SystemPromptPart(prompt.system), UserPromptPart(prompt.user)])]
        # No sampling parameters: reasoning models reject them.
        settings = ModelSettings(timeout=seconds + 5)
        if endpoint.max_output_tokens:
            settings["max_tokens"] = endpoint.max_output_tokens
        options: dict[str, Any] = {"base_url": endpoint.url, "api_key": endpoint.key or NO_KEY, "max_retries": 0}

        if endpoint.protocol == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            options["base_url"] = endpoint.url.removesuffix("/v1")  # the SDK adds it
            async with AsyncAnthropic(**options) as anthropic:
                claude = AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=anthropic))
                return await direct.model_request(claude, messages, model_settings=settings)

        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.profiles.openai import OpenAIModelProfile
        from pydantic_ai.providers.openai import OpenAIProvider

        official = endpoint.url == PROVIDERS["openai"].url
        profile = None if official else OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
        async with AsyncOpenAI(**options) as openai:
            model = OpenAIChatModel(endpoint.name, provider=OpenAIProvider(openai_client=openai), profile=profile)
            return await direct.model_request(model, messages, model_settings=settings)

    def _reply(self, response: ModelResponse) -> Reply:
        used = response.usage
        usage = Usage(
            calls=1,
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            cached_tokens=used.cache_read_tokens,
            reasoning_tokens=used.details.get("reasoning_tokens") or used.details.get("thinking_tokens") or 0,
        )
        name = f"{self.endpoint.provider}:{response.model_name or self.endpoint.name}"
        return Reply(response.text or "", usage, name, cut_off=response.finish_reason == "length")

    def _explain(self, error: Exception, seconds: float) -> tuple[str, float | None]:
        """One line for the user, and the pause before a retry, or None if a retry is pointless."""
        if isinstance(error, TimeoutError):
            return f"{self.where} gave no answer within {seconds:.0f} s. Try later, or raise model_timeout.", None
        if isinstance(error, ModelHTTPError):
            status, body = error.status_code, error.body
            detail = json.dumps(body, default=str) if isinstance(body, dict) else str(body or "")
            if self.endpoint.key:  # before the text is cut, which could cut the key in two
                detail = detail.replace(self.endpoint.key, "[key]")
            said = f"{self.where} answered HTTP {status} ({one_line(detail, 200)})."
            if status in (401, 403):
                return f"{self.where} rejected the API key (HTTP {status}). Set {self.endpoint.key_variable}.", None
            if status == 404:
                return f"{said} Check the model name '{self.endpoint.name}', and that --base-url ends in /v1.", None
            if "quota" in detail.lower():
                return f"{said} The account's quota is used up; top it up or choose another model.", None
            if status in (408, 409, 429) or status >= 500:
                return f"{said} Try again later.", min(error.retry_after or 0, LONGEST_PAUSE)
            return f"{said} Check --model and --base-url.", None
        if "Connection" in type(error).__name__:
            return f"Cannot connect to {self.where}. Check --base-url and that the server is running.", 0
        return f"{self.where} sent no usable chat reply ({one_line(str(error), 160)}). Check --base-url.", 0
