"""Sentence embeddings from a small ONNX model, which is downloaded on first use."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gammasmith.knowledge.cache import Notify, Unavailable, cached, index_root, once_a_day, progress_bar
from gammasmith.texts import plain

Vectors = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_DIMENSIONS = 384
_TOKENS = 96
_BATCH = 16


def _download(notify: Notify) -> list[str]:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    present = [path for file in _FILES if isinstance(path := try_to_load_from_cache(MODEL, file), str)]
    if len(present) == len(_FILES):
        return present
    with once_a_day(index_root() / "no-embedding-model"):
        try:
            get_hf_file_metadata(hf_hub_url(MODEL, _FILES[0]), timeout=5)  # fails at once, where a download retries
            notify(f"Downloading {MODEL} for semantic search (23 MB, first use only)")
            return [str(hf_hub_download(MODEL, file)) for file in _FILES]
        except Exception as error:  # the hub's client raises those of whichever HTTP library it uses
            raise Unavailable(f"{MODEL} could not be downloaded ({type(error).__name__})") from None


class Embedder:
    def __init__(self, notify: Notify) -> None:
        tokenizer, weights = _download(notify)
        try:
            import onnxruntime
            from tokenizers import Tokenizer

            options = onnxruntime.SessionOptions()
            options.log_severity_level = 3
            options.intra_op_num_threads = min(os.cpu_count() or 1, 4)
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(tokenizer)
        except Exception as error:  # both libraries raise bare Exceptions for a damaged file
            folder = Path(tokenizer).parents[2]
            raise Unavailable(f"{MODEL} cannot be loaded ({type(error).__name__}); delete {folder}") from None

    def embed(self, texts: Sequence[str], advance: Callable[[int, int], None] | None = None) -> Vectors:
        """One unit vector for each text."""
        tokens = []
        for text in texts:
            ids = [int(token) for token in self._tokenizer.encode(plain(text[: _TOKENS * 10])).ids if token]
            tokens.append(ids[:-1][: _TOKENS - 1] + ids[-1:])
        order = sorted(range(len(texts)), key=lambda row: len(tokens[row]))  # like lengths need little padding
        vectors = np.zeros((len(texts), _DIMENSIONS), np.float32)
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            batch = np.zeros((len(rows), len(tokens[rows[-1]])), np.int64)
            for position, row in enumerate(rows):
                batch[position, : len(tokens[row])] = tokens[row]
            mask = (batch > 0).astype(np.int64)
            inputs = {"input_ids": batch, "attention_mask": mask, "token_type_ids": np.zeros_like(batch)}
            summed = (self._session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
            vectors[rows] = summed / np.linalg.norm(summed, axis=1, keepdims=True)
            if advance:
                advance(start, len(order))
        return vectors

    def stored(self, texts: Sequence[str], folder: Path, what: str) -> Vectors:
        """The vectors of `texts`, computed once."""

        def build() -> bytes:
            with progress_bar(f"Indexing {what}") as advance:
                return self.embed(texts, advance).astype(np.float16).tobytes()

        def read(data: bytes) -> Vectors:
            return np.frombuffer(data, np.float16).reshape(len(texts), _DIMENSIONS).astype(np.float32)

        digest = hashlib.sha256(ascii((MODEL, _TOKENS, texts)).encode()).hexdigest()[:12]
        return cached(folder / f"vectors-{digest}.gz", build, read)
