"""Plain words in, scientific code out: run in a sandbox and checked against physics."""

from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["Finding", "Result", "Value", "ask", "check", "fix", "lookup", "replay"]

if TYPE_CHECKING:
    from gammasmith.api import ask, check, fix, lookup, replay
    from gammasmith.records import Finding, Result, Value


def __getattr__(name: str) -> Any:
    # Lazy, so that `gammasmith --help` does not pay for Pydantic.
    if name not in __all__:
        raise AttributeError(f"module 'gammasmith' has no attribute {name!r}")
    from gammasmith import api, records

    return getattr(records if name[0].isupper() else api, name)
