"""One client for every model."""

from gammasmith.llm.client import Model
from gammasmith.llm.messages import Prompt, Reply, extract_script

__all__ = ["Model", "Prompt", "Reply", "extract_script"]
