"""Finds the GGUF file of an embedded model; downloads and converts it the first time."""

from __future__ import annotations

import json
import re
import struct
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from gammasmith.errors import GammasmithError
from gammasmith.settings import cache_dir
from gammasmith.texts import one_line

CONVERTIBLE = re.compile(r"HuggingFaceTB/SmolLM2-[\w.]+-Instruct")
_SOURCES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def converted_path(name: str) -> Path:
    return cache_dir() / "models" / f"{name.split('/')[-1]}-Q8_0.gguf"


def obtain(name: str, notify: Callable[[str], None]) -> Path:
    """`name` is a GGUF file, OWNER/REPOSITORY/FILE.gguf on the hub, or a SmolLM2 repository."""
    if Path(name).expanduser().is_file():
        return Path(name).expanduser().absolute()
    if name.startswith("SmolLM2-"):
        name = f"HuggingFaceTB/{name}"
    if hub := re.fullmatch(r"(\w[\w.-]*/[\w.-]+)/(.+\.gguf)", name):
        return _download(hub[1], hub[2])
    if not CONVERTIBLE.fullmatch(name):
        raise GammasmithError(
            f"There is no model file '{name}'. Write --model embedded:PATH.gguf, "
            "embedded:OWNER/REPOSITORY/FILE.gguf, or embedded for the default."
        )
    target = converted_path(name)
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                notify(f"Downloading {name} from huggingface.co (first use only)")
                folder = [_download(name, file) for file in _SOURCES][-1].parent
                notify("Converting the model for llama.cpp (first use only)")
                with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                    convert(folder, Path(scratch, target.name))
                    Path(scratch, target.name).replace(target)
    return target


def _download(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, file), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:
        raise GammasmithError(
            f"Cannot download {repository}/{file}: {one_line(str(error), 160)} "
            "Check the network, or name a local file with --model embedded:PATH.gguf."
        ) from None


def convert(folder: Path, target: Path) -> None:
    """SmolLM2's bfloat16 safetensors as an 8-bit GGUF, one tensor in memory at a time."""
    import gguf
    import numpy as np

    config, tokenizer, chat = (json.loads((folder / file).read_bytes()) for file in _SOURCES[:3])
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    kinds = [gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(vocabulary))]
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with (folder / "model.safetensors").open("rb") as file:
        start = 8 + struct.unpack("<Q", file.read(8))[0]
        header = json.loads(file.read(start - 8))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            first, last = entry["data_offsets"]
            file.seek(start + first)
            # NumPy has no bfloat16; it is the upper half of a float32.
            bits = np.frombuffer(file.read(last - first), "<u2").astype(np.uint32) << 16
            tensor = bits.view(np.float32).reshape(entry["shape"])
            if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            renamed = str(names.get_name(name, try_suffixes=(".weight",)))
            if tensor.ndim == 1:
                writer.add_tensor(renamed, tensor)
            else:
                kind = gguf.GGMLQuantizationType.Q8_0
                writer.add_tensor(renamed, gguf.quants.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
