"""Libraries that the plain install leaves out."""

from __future__ import annotations

from importlib.util import find_spec

from gammasmith.errors import GammasmithError


def require(purpose: str, extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise GammasmithError(
                f"{purpose} needs {module}, which is not installed. Run: pip install 'gammasmith[{extra}]'"
            )
