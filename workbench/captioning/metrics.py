"""How near a caption is to its references: BLEU-4, two embedding similarities, and entailment."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from workbench.errors import InputError, ModelError
from workbench.installed import require

METRICS = ("bleu", "similarity_1", "similarity_2", "alignment")
# A metric with this ending is taken against the original utterance alone.
ONE_REFERENCE = "_one"

_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class MetricModels:
    """Hub ids or folders. A score means something only beside the name of the model behind it."""

    similarity_1: str = "sentence-transformers/all-MiniLM-L6-v2"
    similarity_2: str = "sentence-transformers/all-mpnet-base-v2"
    alignment: str = "cross-encoder/nli-MiniLM2-L6-H768"

    @classmethod
    def of(cls, changes: Mapping[str, str] | None) -> "MetricModels":
        if unknown := set(changes or {}).difference(vars(cls())):
            raise InputError(f"{min(unknown)!r} is not a metric with a model. Choose from {', '.join(vars(cls()))}.")
        return cls(**(changes or {}))

    def against_each(self, caption: str, references: Sequence[str]) -> dict[str, list[float]]:
        """Each model's score against each reference. An empty caption scores 0."""
        if not caption.strip():
            return {metric: [0.0] * len(references) for metric in vars(self)}
        with _ONE_AT_A_TIME:
            return {
                "similarity_1": _cosines(self.similarity_1, caption, references),
                "similarity_2": _cosines(self.similarity_2, caption, references),
                "alignment": _entailments(self.alignment, caption, tuple(references)),
            }


def sentence_bleu(caption: str, references: Sequence[str]) -> tuple[float, list[int]]:
    """Smoothed BLEU-4 from 0 to 1, and the counts from which `corpus_bleu` needs no text."""
    from sacrebleu import BLEU

    score = BLEU(effective_order=True).sentence_score(caption, list(references))
    return score.score / 100, [*score.counts, *score.totals, score.sys_len, score.ref_len]


def corpus_bleu(counts: Iterable[Sequence[int]]) -> float:
    """sacrebleu's corpus-level BLEU-4, from 0 to 1."""
    from sacrebleu import BLEU

    sums = [sum(column) for column in zip(*counts, strict=True)]
    return BLEU.compute_bleu(sums[:4], sums[4:8], sums[8], sums[9], smooth_method="exp").score / 100


def _cosines(model: str, caption: str, references: Sequence[str]) -> list[float]:
    return (_embeddings(model, tuple(references)) @ _embeddings(model, (caption,))[0]).tolist()


@lru_cache(maxsize=8192)
def _embeddings(model: str, texts: tuple[str, ...]) -> Any:
    return _loaded("SentenceTransformer", model).encode(list(texts), normalize_embeddings=True, show_progress_bar=False)


@lru_cache(maxsize=4096)
def _entailments(model: str, caption: str, references: tuple[str, ...]) -> list[float]:
    """How likely each reference is to entail the caption."""
    judge = _loaded("CrossEncoder", model)
    labels = [number for number, label in judge.config.id2label.items() if label.lower().startswith("entail")]
    if not labels:
        raise ModelError(f"{model} is not an entailment model: none of its labels is `entailment`.")
    pairs = [(reference, caption) for reference in references]
    return judge.predict(pairs, apply_softmax=True, show_progress_bar=False)[:, labels[0]].tolist()


@lru_cache(maxsize=4)
def _loaded(kind: str, model: str) -> Any:
    require("A caption metric with a model", "torch", "transformers", "sentence-transformers")
    import sentence_transformers
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        return getattr(sentence_transformers, kind)(model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ModelError(f"The metric model {model} cannot be loaded: {str(error).strip().splitlines()[0]}") from error
