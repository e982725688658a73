"""Recall of real sentence embeddings from paraphrases, beside a nearest-neighbour scan.

The sentences in sentences.tsv, their paraphrases and the strangers were written and labelled by a language model.
The embeddings are all-MiniLM-L6-v2's, from its ONNX copy on Hugging Face, which is downloaded on first use.

    pip install ./clients/python onnxruntime 'tokenizers>=1' huggingface_hub
    python examples/embeddings/trial.py    # with a server running
"""

import csv
from pathlib import Path
from typing import Literal

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from recency import Client
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
HALF_LIFE = 50
THRESHOLDS = (None, 0.5, 0.7)
Vectors = NDArray[np.float32]


def embed(sentences: list[str]) -> Vectors:
    """The mean over each sentence's tokens, at unit length."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    sums = []
    for sentence in sentences:
        encoding = tokenizer.encode(sentence)
        ids, mask = np.array([encoding.ids], np.int64), np.array([encoding.attention_mask], np.int64)
        tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        sums.append(mask[0] @ tokens[0])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def by_scan(stored: Vectors, cues: Vectors, threshold: float) -> list[int | None]:
    return [int(cosines.argmax()) if cosines.max() >= threshold else None for cosines in cues @ stored.T]


def by_memory(
    model: Literal["bhm", "modern"], stored: Vectors, cues: Vectors, threshold: float | None
) -> list[int | None]:
    memory = Client().create(x={"kind": "embedding", "size": stored.shape[1]}, model=model, half_life=HALF_LIFE)
    try:
        for number, vector in enumerate(stored):
            memory.remember(vector, payload=number)
        replies = memory.recall_batch(cues) if threshold is None else memory.recall_batch(cues, threshold=threshold)
        return [reply.match.payload if reply.match else None for reply in replies]
    finally:
        memory.delete()


def score(answers: list[int | None], kinds: list[str]) -> str:
    """The paraphrases come first, in the order of what they paraphrase."""
    own = answers[: kinds.count("paraphrase")]
    hits = sum(answer == number for number, answer in enumerate(own))
    cells = [f"{hits}/{len(own)}", str(len(own) - hits - own.count(None))]
    for stranger in ("unrelated", "same topic"):
        alarms = sum(answer is not None for answer, kind in zip(answers, kinds, strict=True) if kind == stranger)
        cells.append(f"{alarms}/{kinds.count(stranger)}")
    return " | ".join(cells)


def main() -> None:
    with Path(__file__).with_name("sentences.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    stored = embed([row["stored"] for row in rows if row["kind"] == "paraphrase"])
    cues, kinds = embed([row["cue"] for row in rows]), [row["kind"] for row in rows]
    print("| Threshold | Method | Hits | Wrong item | False alarms, unrelated | False alarms, same topic |")
    print("| --- " * 6 + "|")
    for threshold in THRESHOLDS:
        if threshold is not None:
            print(f"| {threshold} | scan | {score(by_scan(stored, cues, threshold), kinds)} |")
        for model in ("bhm", "modern"):
            print(f"| {threshold} | {model} | {score(by_memory(model, stored, cues, threshold), kinds)} |")


if __name__ == "__main__":
    main()
