"""A BERT sentence encoder in NumPy, so that checking real embeddings needs no deep-learning framework."""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer


class Encoder:
    def __init__(self, model):
        self.weights = load_file(hf_hub_download(model, "model.safetensors"))
        self.config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
        self.tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json")).compile()

    def linear(self, states, name):
        return states @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def normalised(self, states, name):
        spread = np.sqrt(states.var(-1, keepdims=True) + self.config["layer_norm_eps"])
        scaled = (states - states.mean(-1, keepdims=True)) / spread
        return scaled * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]

    def layer(self, states, name):
        by_head = (len(states), self.config["num_attention_heads"], -1)
        query, key, value = (
            self.linear(states, f"{name}.attention.self.{part}").reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = softmax(query @ key.swapaxes(1, 2) / key.shape[-1] ** 0.5, axis=-1) @ value
        attended = self.linear(attended.swapaxes(0, 1).reshape(states.shape), f"{name}.attention.output.dense")
        states = self.normalised(states + attended, f"{name}.attention.output")
        hidden = self.linear(states, f"{name}.intermediate.dense")
        hidden = hidden * (1 + erf(hidden / 2**0.5)) / 2
        return self.normalised(states + self.linear(hidden, f"{name}.output.dense"), f"{name}.output")

    def embed(self, sentence):
        """The mean over the sentence's tokens."""
        encoding = self.tokenizer.encode(sentence)
        ids = np.array(encoding.ids)[np.array(encoding.attention_mask) > 0]
        words, places, kinds = (
            self.weights[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position", "token_type")
        )
        states = self.normalised(words[ids] + places[: len(ids)] + kinds[0], "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            states = self.layer(states, f"encoder.layer.{number}")
        return states.mean(0)
