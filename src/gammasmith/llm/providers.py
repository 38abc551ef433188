"""Providers as data, and which key may go to which address."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from gammasmith.errors import GammasmithError
from gammasmith.settings import Settings, public_url

EMBEDDED_DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LARGER_MODEL = (
    "Choose a larger model with --model PROVIDER:NAME (openai, anthropic, blablador or ollama; "
    "add --base-url for your own server)"
)


@dataclass(frozen=True)
class Provider:
    protocol: Literal["openai", "anthropic", "embedded"]
    url: str = ""
    url_variable: str = ""
    key_variable: str = ""
    max_output_tokens: int | None = None


PROVIDERS = {
    "openai": Provider("openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": Provider("anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", 16000),
    "blablador": Provider("openai", "https://api.blablador.fz-juelich.de/v1", "", "BLABLADOR_API_KEY"),
    "ollama": Provider("openai", "http://localhost:11434/v1"),
    "embedded": Provider("embedded", max_output_tokens=2000),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    url: str
    key_variable: str
    key: str | None = field(repr=False)
    writes_code: bool
    max_output_tokens: int | None

    @property
    def protocol(self) -> str:
        return PROVIDERS[self.provider].protocol

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


def resolve_endpoint(settings: Settings) -> Endpoint:
    provider_name, _, name = (part.strip() for part in settings.model.partition(":"))
    provider_name = provider_name.lower()
    provider = PROVIDERS.get(provider_name)
    if provider is None:
        raise GammasmithError(
            f"'{settings.model}' names no provider. Write --model PROVIDER:NAME with one of {', '.join(PROVIDERS)}."
        )
    embedded = provider.protocol == "embedded"
    if embedded and settings.base_url:
        raise GammasmithError("--base-url needs a model to ask for. Add --model openai:NAME.")
    if embedded and name in ("", "default"):
        name = EMBEDDED_DEFAULT
    if not name:
        raise GammasmithError(f"Name the model too: --model {provider_name}:NAME.")

    home = os.environ.get(provider.url_variable) or provider.url
    url = (settings.base_url or home).rstrip("/")
    if not embedded and not _is_url(url):
        raise GammasmithError(f"'{public_url(url)}' is not a URL. Write it like http://localhost:8000/v1.")
    # `openai` with another address means "any OpenAI-style server", which must not get OpenAI's key.
    elsewhere = url != home.rstrip("/")
    variable = provider.key_variable
    if not variable or (elsewhere and provider_name == "openai"):
        variable = "GAMMASMITH_API_KEY"
    key = settings.api_key.get_secret_value() if settings.api_key else os.environ.get(variable, "")
    if not key and provider.key_variable and url == provider.url:
        raise GammasmithError(f"{provider_name} needs a key. Set {provider.key_variable}.")
    if not (key.isascii() and key.strip().isprintable()):
        raise GammasmithError(f"The key holds characters that no key has. Set {variable} again.")
    writes_code = name != EMBEDDED_DEFAULT or not embedded if settings.writes_code is None else settings.writes_code
    limit = settings.max_output_tokens or provider.max_output_tokens
    return Endpoint(provider_name, name, url, variable, key.strip() or None, writes_code, limit)


def _is_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
