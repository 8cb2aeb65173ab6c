"""The text that our methods send: demonstrations, then the target's schema and question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from workbench.annotation.demonstrations import Demonstration
from workbench.annotation.steps import COLUMNS_LABEL, Step, single_line, write_steps
from workbench.database import Database
from workbench.methods.replies import CONCLUSION
from workbench.methods.task import Ask, Task
from workbench.methods.templating import fill
from workbench.models import Reply, Request

NEXT_EXAMPLE = ("\n### Question", "\nCREATE TABLE")
_SQL_TOKENS = 200
_REASONING_TOKENS = 500


@dataclass(frozen=True)
class Layout:
    """How steps are shown: as `clauses`, as `questions`, with columns (`intercol`), or with no SQL after (`reduce`)."""

    name: str
    opening: str = "decompose the question"
    steps_of: Callable[[Demonstration], Sequence[Step]] = lambda example: example.edited_steps or example.steps


@dataclass(frozen=True)
class Prompts:
    task: Task
    # What stands above a question, where that is more than the schema.
    context: Callable[[Demonstration | Task], str] | None = None

    def direct(self) -> Request:
        def block(of: Demonstration | Task, sql: str = "") -> str:
            return fill("standard", context=self._above(of), question=of.question, sql=sql)

        shown = [block(example, example.sql) for example in self.task.demonstrations]
        answers = [example.sql for example in self.task.demonstrations]
        return self._request("sql", shown, answers, block(self.task), _SQL_TOKENS)

    def stepwise(self, layout: Layout) -> Request:
        task, with_columns, solved = self.task, layout.name == "intercol", layout.name != "reduce"

        def block(of: Demonstration | Task, steps: Sequence[Step], concluded: bool, sql: str = "") -> str:
            return fill(
                "stepwise",
                context=self._above(of),
                question=of.question,
                opening=layout.opening,
                steps=write_steps(steps, with_columns),
                concluded=concluded,
                conclusion=f"{CONCLUSION} {of.question}",
                sql=sql,
            )

        shown = [block(each, layout.steps_of(each), solved, each.sql if solved else "") for each in task.demonstrations]
        asked = (block(each, (), False) for each in task.demonstrations)
        answers = list(map(str.removeprefix, shown, asked))
        after_step = f"{COLUMNS_LABEL} " if with_columns else ""
        hints = (
            f"\n{CONCLUSION} {task.question}\nSELECT",
            *(f"\n{number}. {task.question}\n{after_step}" for number in (1, 2, 3)),
        )
        tokens = _REASONING_TOKENS if solved and not task.final else _SQL_TOKENS
        return self._request(layout.name, shown, answers, block(task, task.steps, task.final), tokens, hints)

    def solve(self, steps: Sequence[Step]) -> Request:
        """The earlier steps with their SQL, then the last one without."""

        def block(of: Demonstration | Task, steps: Sequence[Step]) -> str:
            solved = [(single_line(step.question), step.sql) for step in steps]
            return fill("solve", context=self._above(of), solved=solved)

        shown = [block(example, example.steps) for example in self.task.demonstrations]
        earlier = [*(step for example in self.task.demonstrations for step in example.steps), *steps]
        answers = [step.sql for step in earlier if step.sql]
        return self._request("sql", shown, answers, block(self.task, steps), _SQL_TOKENS)

    def _request(
        self, layout: str, shown: list[str], answers: list[str], target: str, tokens: int, hints: tuple[str, ...] = ()
    ) -> Request:
        """A chat model gets the same text cut into turns, with `answers` as its own."""
        dialect = self.task.db.dialect
        stop = (f"\n### {dialect}", *NEXT_EXAMPLE)
        if self.task.options.schema_format == "m_schema":
            stop = ("\n【DB_ID】", *stop[1:])
        if not shown:
            instruction = fill("zero_shot", layout=layout, conclusion=CONCLUSION, dialect=dialect)
            return Request(f"{instruction}\n{target}", tokens, stop, hints=hints, answers=tuple(answers))
        request = Request("\n".join([*shown, target]), tokens, ("\n\n", *stop), hints=hints, answers=tuple(answers))
        return replace(request, instruction=system_message(layout, self.task.db))

    def _above(self, of: Demonstration | Task) -> str:
        if self.context:
            schema = self.context(of) + (of.descriptions if isinstance(of, Task) else "")
        else:
            schema = of.schema if isinstance(of, Task) else self.task.schema_of(of.db)
        return schema + (fill("evidence", evidence=single_line(of.evidence)) if of.evidence else "")


def system_message(layout: str, db: Database) -> str:
    return fill("system", layout=layout, conclusion=CONCLUSION, dialect=db.dialect).strip()


def send(model: Ask, request: Request, purpose: str = "", stage: str = "") -> Reply:
    """As plain keywords, and only those that are set, so that a user's wrapper of `model` can change any."""
    settings = {name: value for name, value in (vars(request) | {"purpose": purpose, "stage": stage}).items() if value}
    prompt = settings.pop("prompt")
    return model(list(settings.pop("messages", ())) or prompt, **settings)
