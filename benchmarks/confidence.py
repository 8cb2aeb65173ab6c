"""How well each candidate for a turn's confidence tells right from wrong, on training dialogues.

    python benchmarks/confidence.py [--turns 300] [--model SPEC]

It needs SParC and CoSQL (`workbench data`). Replies are cached, so a stopped command resumes.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

import workbench as wb
from workbench.datasets import Dataset, Example
from workbench.datasets.sampling import dialogue_sample
from workbench.dialogue.clarification import agreement
from workbench.dialogue.confidence import fails_a_check, finds_nothing, joint_probability, mean_probability
from workbench.dialogue.conversation import options_for
from workbench.dialogue.generation import Generation
from workbench.dialogue.inputs import Situation
from workbench.metrics.statistics import auroc, best_threshold
from workbench.models import Model, Watch, load_model


def signals(data: Dataset, model: Model, dialogue: tuple[Example, ...]) -> list[dict[str, float]]:
    """A row for each turn whose query ran, since only those can be asked about."""
    chat = wb.Conversation(data.database(dialogue[0].db_id), model, threshold=0, checks=False, method="conversadb")
    options, watch, rows = options_for(chat.method, True, False, None, None), Watch(), []
    for example in dialogue:
        situation = Situation(chat.db, [turn.said for turn in chat.turns], example.question, chat.context)
        made, turn = Generation(situation, options, True, model, watch), chat.say(example.question)
        if turn.sql and turn.result and made.logprobs:
            readings = [turn.sql, *made.other_readings()]
            found = {
                "right": wb.judge(example.sql, turn.sql, chat.db, "official").correct,
                "geometric mean (the paper's)": mean_probability(made.logprobs),
                "least sure token": min(made.logprobs),
                "readings that agree": agreement(turn.sql, turn.result, readings, chat.db, watch),
                "few backtracks": -len(turn.calls),
                "finds something": not finds_nothing(turn.result),
                "passes the checks": not fails_a_check(turn, chat.turns[:-1], chat.db),
                "few columns": -len(turn.result.columns),
                "joint probability": joint_probability(made.logprobs),
                "confidence": turn.confidence or 0,
            }
            rows.append(found)
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=300)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    frames = {}
    for name in ("sparc", "cosql"):
        data = wb.load_dataset(name, "train")
        with ThreadPoolExecutor(6) as pool:
            sample = dialogue_sample(data.dialogues, arguments.turns, 0)
            made = pool.map(partial(signals, data, load_model(arguments.model)), sample)
            frames[name] = pd.DataFrame([row for rows in made for row in rows]).astype(float)
    frames["both"] = both = pd.concat(frames.values(), ignore_index=True)
    areas = {
        f"{name}, {len(frame)} turns": {
            each: auroc(list(frame[each]), list(frame["right"])) for each in both.columns[1:]
        }
        for name, frame in frames.items()
    }
    print(pd.DataFrame(areas).round(2).to_string())
    print(f"Youden's J is highest at {best_threshold(list(both['confidence']), list(both['right']))}.")
