"""The domains, imported only when used."""

from __future__ import annotations

import importlib

from gammasmith.domain import Domain
from gammasmith.errors import GammasmithError

DOMAINS = {"gammapy": "gammasmith.domains.gammapy.domain:GammapyDomain"}


def load_domain(name: str) -> type[Domain]:
    if name not in DOMAINS:
        raise GammasmithError(f"There is no domain '{name}'. Set --domain to one of: {', '.join(DOMAINS)}.")
    module, attribute = DOMAINS[name].split(":")
    domain: type[Domain] = getattr(importlib.import_module(module), attribute)
    return domain
