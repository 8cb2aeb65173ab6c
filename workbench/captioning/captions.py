"""A query put into words by a model, after demonstrations that a retriever chose for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Annotated, Any

from pydantic import Field

from workbench.annotation.steps import single_line
from workbench.arguments import checked
from workbench.datasets import Dataset, Example, load_dataset
from workbench.errors import InputError, SqlParseError, check_choice
from workbench.methods.options import check_pool
from workbench.methods.prompts import send
from workbench.methods.replies import without_thinking
from workbench.methods.templating import fill
from workbench.methods.trace import Trace
from workbench.methods.transcript import Transcript
from workbench.models import Model, Reply, Request, Watch, load_model
from workbench.models.chat import answers_after
from workbench.retrieval.retriever import RETRIEVERS, Retriever
from workbench.retrieval.vectors import LAYERS
from workbench.sql.parse import MAX_CHARACTERS
from workbench.sql.structure import query_words
from workbench.sql.text import close_operators, one_line

MAX_SHOTS = 64

_CAPTION_TOKENS = 80
_CHAT_INSTRUCTION = "You put SQL queries into words. Reply with the question that the query answers, on one line."
_LABEL = re.compile(r"^[\s#*>-]*(?:question|caption)\s*\**:[\s*]*", re.I)


@dataclass(frozen=True)
class Caption:
    text: str  # empty when the reply held none
    sql: str
    retriever: str  # the one that chose the demonstrations: bm25 stands in for a query that cannot be parsed
    demonstrations: tuple[Example, ...] = field(repr=False)  # best first
    request: Request = field(repr=False)
    reply: Reply = field(repr=False)
    trace: Trace = field(repr=False)

    @property
    def prompt(self) -> str:
        return self.request.prompt

    @property
    def source(self) -> str:
        return self.reply.source

    def __str__(self) -> str:
        return self.text


def caption(
    sql: str,
    model: Model | str | None = None,
    *,
    shots: int = 2,
    retriever: str = "ast_kernel",
    pool: Dataset | None = None,
    seed: int = 0,
    layer: str = "gcn",
    watch: Watch | None = None,
) -> Caption:
    """The question that a query answers, in a model's words. `pool` is by default the bundled training questions."""
    sql = shown_sql(sql)
    pool = _bundled_pool() if pool is None else pool
    check_retrieval(shots, retriever, seed, layer)
    check_pool(pool)
    try:
        chosen = _demonstrations(sql, shots, pool, retriever, seed, layer)
    except SqlParseError:
        retriever, chosen = "bm25", _demonstrations(sql, shots, pool, "bm25", seed, layer)
    request, transcript = caption_request(sql, chosen), Transcript(load_model(model), watch or Watch())
    reply = send(transcript, request, stage="caption")
    return Caption(read_caption(reply.text), sql, retriever, tuple(chosen), request, reply, transcript.trace)


def caption_request(sql: str, demonstrations: Sequence[Example]) -> Request:
    # The best example goes last, nearest to the query.
    pairs = [(shown_sql(example.sql), single_line(example.question)) for example in demonstrations[::-1]]
    prompt = fill("caption", demonstrations=pairs, sql=sql).rstrip()
    answers = answers_after("Question:", prompt)
    return Request(prompt, _CAPTION_TOKENS, ("\n", "\nSQL:"), instruction=_CHAT_INSTRUCTION, answers=answers)


def read_caption(reply: str) -> str:
    """The caption in a reply, without the label, quotes or preamble that a chat model adds.

    >>> read_caption('Here is the question:\\n\\n**Question:** "How many dogs are there?"')
    'How many dogs are there?'
    """
    lines = [line.strip() for line in without_thinking(reply).splitlines() if line.strip(" \t`")]
    lines = [line for line in lines if not line.startswith(("```", "SQL:"))]
    labelled = [text for line in lines if _LABEL.match(line) and (text := _LABEL.sub("", line))]
    text = next(iter(labelled or [line for line in lines if not line.rstrip("*").endswith(":")] or lines), "")
    return re.sub(r'^(?:"([^"]*)"|“([^“”]*)”|\*\*([^*]*)\*\*)$', r"\1\2\3", text).strip()


def shown_sql(sql: str) -> str:
    if not isinstance(sql, str) or not sql.strip("; \t\r\n"):
        raise InputError("There is no SQL to put into words.")
    if len(sql) > MAX_CHARACTERS:
        raise InputError(f"The SQL has {len(sql):,} characters; the limit is {MAX_CHARACTERS:,}.")
    return single_line(one_line(close_operators(sql))).rstrip("; ").encode(errors="replace").decode()


def check_retrieval(shots: Any, retriever: str, seed: Any, layer: str) -> None:
    checked("seed", seed, int)
    check_choice("retriever", retriever, RETRIEVERS)
    check_choice("graph layer", layer, LAYERS)
    checked("shots", shots, Annotated[int, Field(ge=0, le=MAX_SHOTS)])


@lru_cache(maxsize=8)
def retriever_for(pool: Dataset, method: str, seed: int, layer: str) -> Retriever:
    return Retriever(pool, method, seed, layer=layer)


def _demonstrations(sql: str, shots: int, pool: Dataset, method: str, seed: int, layer: str) -> Sequence[Example]:
    if not shots:
        return []
    picked = (pool[position] for position in retriever_for(pool, method, seed, layer).select(sql, shots + 1))
    # The query's own question would be the answer, not a demonstration.
    chosen = [example for example in picked if query_words(example.sql) != query_words(sql)][:shots]
    if len(chosen) < shots:
        raise InputError(f"{shots} demonstrations were asked for, but {pool.name} offers only {len(chosen)}.")
    return chosen


@cache
def _bundled_pool() -> Dataset:
    return load_dataset("teaching", split="train")
