"""Building a caption data set: six captions for each query, the best three kept, and each of those checked."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

from workbench.captioning.metrics import MetricModels
from workbench.captioning.ratings import Agreement, agreement, read_ratings, remove_rater, save_rating
from workbench.captioning.refining import CAPTIONS, STAGES, is_copy, refine
from workbench.datasets import Dataset, Example, load_dataset
from workbench.datasets.finding import described
from workbench.datasets.sampling import sampled
from workbench.errors import InputError
from workbench.files import write_text
from workbench.methods.asking import ask
from workbench.methods.transcript import Transcript
from workbench.metrics import judge
from workbench.models import Model, Watch, load_model
from workbench.runs.loading import load_run
from workbench.runs.naming import model_settings, sample_settings
from workbench.runs.result import Result, traced
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress, execute
from workbench.texts import edits

if TYPE_CHECKING:
    import pandas as pd

KIND = "caption set"
# A set that an earlier loop began is not resumed by this one.
_LOOP_VERSION = 2


class CaptionSet:
    """The captions of a finished or unfinished run, by the run itself, its id, or a results file."""

    def __init__(self, run: Run | str | os.PathLike[str]) -> None:
        self.run = run if isinstance(run, Run) else load_run(run)
        if self.run.kind != KIND:
            raise InputError(f"Run {self.run.id} holds {self.run.kind}, not a caption set.")

    @classmethod
    def build(
        cls,
        dataset: Dataset | str | os.PathLike[str] = "teaching",
        *,
        sample: int | None = None,
        sample_seed: int = 0,
        model: Model | str | None = None,
        metric_models: Mapping[str, str] | None = None,
        round_trip: bool = True,
        workers: int | None = None,
        watch: Watch | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> "CaptionSet":
        """Run, or resume, the loop. The model sees each query alone; the set's own question only ranks the captions."""
        data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
        writer, scorer = load_model(model), MetricModels.of(metric_models)
        settings = {**described(data), **sample_settings(sample, sample_seed), **model_settings(writer)}
        settings |= {"metric_models": vars(scorer), "round_trip": bool(round_trip)}
        settings |= {"loop": _LOOP_VERSION} | edits("captioning")

        def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
            return _captioned(data[index], data, writer, scorer, round_trip, watch)

        chains = [[example.index] for example in sampled(data, sample, sample_seed)]
        return cls(execute(Experiment(KIND, settings, chains, solve, str(data.path)), workers, watch, on_progress))

    def frame(self) -> "pd.DataFrame":
        """A row for each caption. `round_trip` is blank where it was not tried.

        `faulted` is the review's verdict on the initial caption, and `copy` says that the refined one repeats it.
        """
        import pandas as pd

        return pd.DataFrame(
            {
                "index": result.index,
                "stage": "refined" if place >= CAPTIONS else "initial",
                "caption": text,
                "feedback": "" if place >= CAPTIONS else result.details["feedback"][place],
                "faulted": result.details.get("faulted", [None] * CAPTIONS)[place % CAPTIONS],
                "copy": place >= CAPTIONS and is_copy(result.details["init"][place - CAPTIONS], text),
                **{metric: values[place] for metric, values in result.details["scores"].items()},
                "kept": place in result.details["kept"],
                "round_trip": result.details["round_trips"].get(str(place)),
            }
            for result in self.run.results
            for place, text in enumerate(_six(result.details))
        )

    def stages(self) -> "pd.DataFrame":
        """Initial against refined captions: each metric's mean, its gain with a 95% interval, and a t-test by query."""
        import pandas as pd

        from workbench.metrics.statistics import mean_interval, paired_t_p

        frame, metrics = self.frame(), list(vars(MetricModels()))
        initial, refined = (frame[frame["stage"] == s].groupby("index")[metrics].mean() for s in ("initial", "refined"))
        columns = {"initial": initial.mean(), "refined": refined.mean()}
        columns |= {"better": (refined > initial).sum(), "worse": (refined < initial).sum()}
        table = pd.DataFrame(columns).assign(p=[paired_t_p(initial[m].tolist(), refined[m].tolist()) for m in metrics])
        gains = refined - initial
        table[["gain", "gain low", "gain high"]] = [mean_interval(gains[m].tolist(), verdicts=False) for m in metrics]
        return table.assign(model=[self.run.settings["metric_models"][metric] for metric in metrics]).round(3)

    def kept(self, index: int) -> list[str]:
        details = self._details(index)
        return [_six(details)[place] for place in details["kept"]]

    def rate(self, index: int, rater: str, label: str) -> None:
        """Save one rater's label, on the paper's four-point scale, for a query's kept captions."""
        self._details(index)
        save_rating(self.run.id, index, rater, label)

    def ratings(self) -> dict[str, dict[int, str]]:
        """Each rater's labels, by example."""
        return read_ratings(self.run.id)

    def agreement(self, raters: Iterable[str] | None = None) -> Agreement:
        """Fleiss' kappa among `raters`, by default all, on the queries that each of them has labelled."""
        return agreement(self.ratings(), raters)

    def remove_rater(self, rater: str) -> None:
        """Delete all of one rater's labels."""
        remove_rater(self.run.id, rater)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the S2T layout, which `wb.load_dataset` opens. It holds the data set's queries and questions."""
        data = self.run.dataset()
        if Path(path).expanduser().resolve() == data.path:
            raise InputError(f"{path} is the data set itself, and will not be overwritten.")
        records = [
            {
                **{stage: result.details[stage] for stage in STAGES},
                "query": data[result.index].sql,
                "original_utterance": data[result.index].question,
                "kept": self.kept(result.index),
                "db_id": data[result.index].db_id,
            }
            for result in self.run.results
        ]
        write_text(path, json.dumps(records, indent=1, ensure_ascii=False) + "\n")

    def __repr__(self) -> str:
        return f"<CaptionSet {self.run.title}: {len(self.run.results):,} of {self.run.total:,} queries>"

    def _details(self, index: int) -> Mapping[str, Any]:
        for result in self.run.results:
            if result.index == index:
                return result.details
        raise InputError(f"The caption set has no example {index!r}.")


def _captioned(
    example: Example, data: Dataset, model: Model, scorer: MetricModels, round_trip: bool, watch: Watch
) -> Result:
    transcript = Transcript(model, watch)
    made = refine(example.sql, transcript)
    six = [*made.init, *made.final]
    each = [scorer.against_each(text, [example.question]) for text in six]
    scores = {metric: [round(scored[metric][0], 4) for scored in each] for metric in each[0]}
    # Of two equal texts the refined one stands for both, and a repeat is kept only to make up the three.
    order = sorted(
        range(len(six)), key=lambda at: (six[at] in six[at + 1 :], -mean(s[at] for s in scores.values()), -at)
    )
    kept, trips = order[:CAPTIONS], {}
    for place in kept if round_trip and example.db_id in data.database_paths else ():
        answer = ask(six[place], data.database(example.db_id), "standard", model, watch=watch)
        trips[str(place)] = judge(example.sql, answer.sql, answer.task.db).correct
        transcript.add(*(replace(call, stage="round trip") for call in answer.trace.calls))
    details = {
        **{stage: getattr(made, stage) for stage in STAGES},
        "faulted": made.faulted,
        "scores": scores,
        "kept": kept,
        "round_trips": trips,
    }
    verdicts = {"round_trip": round(mean(trips.values()), 4)} if trips else {}
    return Result(example.index, six[kept[0]], verdicts, details=details, **traced(transcript.trace))


def _six(details: Mapping[str, Any]) -> list[str]:
    return [*details["init"], *details["final"]]
