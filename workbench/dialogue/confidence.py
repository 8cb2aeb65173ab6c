"""How sure a turn is, from its tokens' probabilities and its result. docs/conversation.md gives the reasons."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean

from workbench.database import Database, Rows
from workbench.dialogue.inputs import TURNS_REMEMBERED
from workbench.dialogue.turns import Turn
from workbench.methods.grounded.checks import findings
from workbench.methods.replies import extract_sql
from workbench.models import Reply, Token

# `mean` is the ConversaDB paper's.
MEASURES = ("joint", "mean")
# These were chosen on training dialogues. The root keeps a usual query on the scale of the paper's measure.
_ROOT = 10
_IF_NOTHING_IS_FOUND = 0.85
_IF_A_CHECK_FAILS = 0.5
_COLUMNS_COUNTED = 3


def mean_probability(logprobs: Sequence[float]) -> float:
    return math.exp(fmean(logprobs))


def joint_probability(logprobs: Sequence[float]) -> float:
    """Sure tokens, such as those copied from the last query, do not make up for an unsure one."""
    return math.exp(sum(logprobs) / min(len(logprobs), _ROOT))


def sql_tokens(reply: Reply) -> dict[int, Token]:
    """The tokens of a reply's query, by their places. The steps, words and fences around it say nothing about it."""
    if (sql := extract_sql(reply.text)) is None:
        return {}
    # The query was put on one line when it was read.
    found = list(re.finditer(r"\s+".join(map(re.escape, sql.split())), reply.text))
    start, stop = found[-1].span() if found else (0, len(reply.text))
    ends = accumulate(len(token.text) for token in reply.tokens)
    placed = enumerate(zip(reply.tokens, ends, strict=True))
    return {at: token for at, (token, end) in placed if start < end < stop + len(token.text)}


def finds_nothing(result: Rows) -> bool:
    """No rows, or the lone 0 or NULL that an aggregate makes of none."""
    return result.rows in ([], [(0,)], [(None,)])


def said_lately(earlier: Sequence[Turn], utterance: str) -> str:
    return " ".join([*(each.utterance for each in earlier[-TURNS_REMEMBERED:]), utterance])


def fails_a_check(turn: Turn, earlier: Sequence[Turn], db: Database) -> bool:
    """The database's keys or stored values show a fault for which there is a mend."""
    said = said_lately(earlier, turn.utterance)
    return any(each.mended for each in findings(turn.sql, said, db, ("keys", "values", "contradiction")))


def joint_confidence(turn: Turn, logprobs: Sequence[float], earlier: Sequence[Turn], db: Database) -> float:
    if turn.result is None:
        return 0.0
    own = joint_probability(logprobs) * (_IF_NOTHING_IS_FOUND if finds_nothing(turn.result) else 1)
    own *= _IF_A_CHECK_FAILS if fails_a_check(turn, earlier, db) else 1
    return min(own, _inherited(turn, earlier)) ** _width(turn)


def _width(turn: Turn) -> int:
    """Each column is one more chance to show what was not asked for."""
    return min(len(turn.state.result_columns), _COLUMNS_COUNTED) or 1


def _inherited(turn: Turn, earlier: Sequence[Turn]) -> float:
    """A follow-up copies the query before it, mistakes and all, unless the topic is new or the user settled it."""
    for before in (each for each in reversed(earlier) if not each.error):
        if before.settled_by or not turn.state.shares_a_topic_with(before.state):
            break
        if before.confidence is not None:
            return math.pow(before.confidence, 1 / _width(before))  # a follow-up picks its own columns
    return 1.0
