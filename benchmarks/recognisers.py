"""Two speech recognisers of different kinds, from Hugging Face, and a cache of what they heard."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from corpus.reading import Signal

RATE = 16000
Recognise = Callable[[list[Signal]], list[str]]

_BATCH = 8
_MOST_TOKENS = 80  # more than a turn holds; it stops Whisper when it repeats itself


@functools.cache
def _load(name: str, kind: str) -> tuple[Any, Any]:
    import torch
    import transformers

    torch.set_grad_enabled(False)
    options = {"dtype": torch.bfloat16, "attn_implementation": "eager"}  # the quickest on a CPU
    model = getattr(transformers, kind).from_pretrained(name, **options)
    return transformers.AutoProcessor.from_pretrained(name), model


def whisper(turns: list[Signal]) -> list[str]:
    """Each turn has its own window: given several talkers in one, it skips whole sentences."""
    import torch
    from transformers.modeling_outputs import BaseModelOutput

    processor, model = _load("openai/whisper-base", "AutoModelForSpeechSeq2Seq")
    windows = processor(turns, sampling_rate=RATE, return_tensors="pt").input_features
    encoded = [model.model.encoder(window[None].bfloat16())[0] for window in windows]
    tokens = model.generate(
        encoder_outputs=BaseModelOutput(torch.cat(encoded)),
        language="en",
        task="transcribe",
        max_new_tokens=_MOST_TOKENS,
    )
    texts = processor.batch_decode(tokens, skip_special_tokens=True)
    return [processor.tokenizer.normalize(text) for text in texts]


def wav2vec2(turns: list[Signal]) -> list[str]:
    """One turn at a time, because padding changes what this model hears."""
    processor, model = _load("facebook/wav2vec2-base-960h", "AutoModelForCTC")
    inputs = [processor(turn, sampling_rate=RATE, return_tensors="pt") for turn in turns]
    logits = [model(each.input_values.bfloat16()).logits[0] for each in inputs]
    return [processor.decode(each.argmax(-1)) for each in logits]


RECOGNISERS: dict[str, Recognise] = {"whisper-base": whisper, "wav2vec2-base": wav2vec2}


def transcribe(recogniser: str, turns: list[Signal], cache: Path) -> list[str]:
    folder = cache / recogniser
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / hashlib.sha256(turn.tobytes()).hexdigest() for turn in turns]
    new = [index for index, path in enumerate(paths) if not path.exists()]
    for start in range(0, len(new), _BATCH):
        batch = new[start : start + _BATCH]
        texts = RECOGNISERS[recogniser]([turns[index] for index in batch])
        for index, text in zip(batch, texts, strict=True):
            paths[index].write_text(text, "utf-8")
    return [path.read_text("utf-8") for path in paths]
