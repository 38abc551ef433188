"""One sandbox for every domain: no network, no keys, no home folder, data read-only."""

from gammasmith.sandbox.interpreter import Interpreter, inspect_interpreter
from gammasmith.sandbox.isolation import choose_sandbox, why_unavailable
from gammasmith.sandbox.jobs import Execution, Job, Limits
from gammasmith.sandbox.supervisor import Sandbox

__all__ = [
    "Execution",
    "Interpreter",
    "Job",
    "Limits",
    "Sandbox",
    "choose_sandbox",
    "inspect_interpreter",
    "why_unavailable",
]
