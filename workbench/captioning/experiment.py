"""The caption experiment: put each query of a data set into words, and score them against its references."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from workbench.captioning.captions import caption, caption_request, check_retrieval, retriever_for
from workbench.captioning.metrics import ONE_REFERENCE, MetricModels, sentence_bleu
from workbench.datasets import Dataset, Example, load_dataset
from workbench.datasets.catalog import BENCHMARKS, GOALS
from workbench.datasets.finding import described
from workbench.datasets.sampling import sampled
from workbench.methods.options import check_pool
from workbench.metrics.measures import Metrics
from workbench.models import Model, Watch, load_model
from workbench.runs.kinds import Keywords, Kind, defaults_of
from workbench.runs.launching import launch
from workbench.runs.result import Result, traced
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress
from workbench.runs.settings import RunSettings
from workbench.sql.structure import query_type
from workbench.texts import edits


def run_captions(
    dataset: Dataset | str | os.PathLike[str] = "teaching",
    *,
    sample: int | None = None,
    sample_seed: int = 0,
    model: Model | str | None = None,
    workers: int | None = None,
    metrics: Metrics | None = None,
    fresh: bool = False,
    name: str = "",
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    **settings: Any,
) -> Run:
    """Run, or resume, `wb.caption` with `settings` on a data set. An S2T set's pool is by default its training set.

    `metric_models` names other models for `similarity_1`, `similarity_2` or `alignment`.
    """
    asked = RunSettings.of(CAPTIONS, dataset, sample, sample_seed, model, settings, metrics)
    return launch(_experiment(asked), asked.data, workers, watch, on_progress, metrics=metrics, fresh=fresh, name=name)


def _experiment(asked: RunSettings) -> Experiment:
    data, model, options = asked.data, load_model(asked.model), _options(asked)
    about_the_data, scorer = described(data), MetricModels(**asked.named["metric_models"])
    if options["shots"]:
        about_the_data["pool"] = described(options["pool"])
        # Built once, before the workers want it.
        retriever_for(options["pool"], options["retriever"], options["seed"], options["layer"])

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        example = data[index]
        made = caption(example.sql, model, watch=watch, **options)
        verdicts, counts = _scores(made.text, example, scorer)
        shown = [each.index for each in made.demonstrations]
        details = {"query_type": query_type(example.sql), "demonstrations": shown, **counts}
        return Result(index, made.text or None, verdicts, details=details, **traced(made.trace))

    chains = [[example.index] for example in sampled(data, asked.sample, asked.sample_seed)]
    return asked.experiment(about_the_data, chains, solve)


def _options(asked: RunSettings) -> dict[str, Any]:
    """The keyword arguments of `caption`."""
    options = asked.options
    del options["metric_models"]
    if options["pool"] is None:
        base = _usual_pool(asked.data.name)
        options["pool"] = load_dataset(base, GOALS if GOALS in BENCHMARKS[base].files else "train")
    check_pool(options["pool"])
    return options


def _usual_pool(dataset: str) -> str:
    return (BENCHMARKS[dataset].follows if dataset in BENCHMARKS else None) or "teaching"


def _named(full: Keywords) -> dict[str, Any]:
    check_retrieval(full["shots"], full["retriever"], full["seed"], full["layer"])
    named = {"shots": int(full["shots"]), "metric_models": vars(MetricModels.of(full["metric_models"]))}
    if full["shots"]:
        named |= {"retriever": full["retriever"], "seed": int(full["seed"]), "layer": full["layer"]}
    return named | edits("captioning")


def _scores(text: str, example: Example, scorer: MetricModels) -> tuple[dict[str, float], dict[str, list[int]]]:
    references = [example.question, *example.captions]
    verdicts, counts = {}, {}
    by_model = scorer.against_each(text, references)
    for ending, used in (("", len(references)), (ONE_REFERENCE, 1)):
        verdicts[f"bleu{ending}"], counts[f"bleu{ending}_counts"] = sentence_bleu(text, references[:used])
        verdicts |= {f"{metric}{ending}": max(scores[:used]) for metric, scores in by_model.items()}
    return {metric: round(value, 4) for metric, value in verdicts.items()}, counts


CAPTIONS = Kind(
    "captions",
    {**defaults_of(caption, "sql"), "metric_models": None},
    _experiment,
    _named,
    lambda data, example, settings: caption_request(example.sql, data[: settings["shots"]]).prompt,
    _usual_pool,
    headline=("similarity_1", "Similarity"),
    needs_databases=False,
)
