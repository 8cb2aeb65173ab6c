"""The chat: a conversation with a database, beside the state that it keeps."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import traitlets

from workbench.database import Database
from workbench.datasets import Dataset, load_dataset
from workbench.dialogue import saving
from workbench.dialogue.conversation import THRESHOLD, Conversation, options_for
from workbench.dialogue.turns import BASES, Turn
from workbench.display.trace_view import counted
from workbench.errors import InputError, WorkbenchError
from workbench.methods.options import DEFAULT_METHOD
from workbench.methods.task import Method
from workbench.models import Model, Watch
from workbench.widgets.background import MAIN
from workbench.widgets.panel import Fields, Panel, State, typed_path
from workbench.widgets.parts.chat_form import ChatForm
from workbench.widgets.parts.database_picker import DatabasePicker
from workbench.widgets.parts.model_picker import ModelPicker
from workbench.widgets.parts.schema_view import SchemaView
from workbench.widgets.parts.trace_viewer import TraceViewer
from workbench.widgets.resuming import earlier_screen
from workbench.widgets.state.asking import STORED_VALUES, kinds_sent
from workbench.widgets.state.chat_record import Record
from workbench.widgets.state.shelf import Shelf

_TURNS_SHOWN = 30
_OFF_THE_RECORD = "The replies so far were recorded, and none was for this turn after what has been said and chosen."


def _as_conversation(conversation: object) -> Conversation:
    if not isinstance(conversation, Conversation):
        raise InputError(f"Expected a wb.Conversation, not {conversation!r:.80}.")
    return conversation


def _kinds_sent(chat: Conversation) -> list[str]:
    options = options_for(chat.method, chat.constraints, chat.checks, chat.pool, chat.decoding)
    return list(dict.fromkeys([*kinds_sent(options), STORED_VALUES, "earlier queries"]))


class Chat(Panel):
    """Talk with `db` or, without one, with the bundled databases, each of which has dialogues to try.

    The other arguments are those of `wb.Conversation`. The trait `conversation` is the one on show. It can be set and
    linked, and its observers hear of every turn.
    """

    conversation = State(_as_conversation, None)

    def __init__(
        self,
        db: Database | str | os.PathLike[str] | None = None,
        *,
        model: Model | str | None = None,
        threshold: float = THRESHOLD,
        method: Method | str = DEFAULT_METHOD,
        evidence: str = "",
        pool: Dataset | None = None,
        decoding: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._databases = DatabasePicker(self, Shelf(), db, self._switched)
        self._models, self._schema = ModelPicker(self, model), SchemaView(self)
        self._form, self._trace = ChatForm(self), TraceViewer(self)
        self._traced: Turn | None = None  # the turn whose trace is on show
        self._conversations: dict[str, Conversation] = {}  # one for each database
        self._records: WeakKeyDictionary[Conversation, Record] = WeakKeyDictionary()
        self._samples = load_dataset("teaching-dialogues")
        self._pending = ""  # what was said
        self.drafts.update(file="conversation.json", utterance="", answer="")
        settings: dict[str, Any] = {"method": method, "evidence": evidence, "pool": pool, "decoding": decoding}
        self.conversation = Conversation(self._databases.db, self._models.model, threshold=threshold, **settings)
        given = (self._models.name, threshold, self._form.methods._title, repr(sorted(self.drafts.items())))
        if earlier := earlier_screen(self, self._databases.key, *given):
            self._take_over(earlier)
        self.refresh()

    def on_say(self, argument: str) -> None:
        self._say("say", self.drafts["utterance"], "utterance")

    def on_answer(self, argument: str) -> None:
        self._say("answer", self.drafts["answer"], "answer")

    def on_suggested(self, text: str) -> None:
        calls = [call for turn in self.conversation.turns for call in turn.calls]
        was_recorded = calls and all(call.source == "recorded" for call in calls)
        self._say("say", text, why_live=_OFF_THE_RECORD if was_recorded else "")

    def on_pick(self, argument: str) -> None:
        self._do("Running", "answer", int(argument))

    def on_remove_filter(self, text: str) -> None:
        self._do("Running", "remove_filter", text)

    def on_mend(self, sql: str) -> None:
        self._do("Running", "mend", sql)

    def on_trace(self, number: str) -> None:
        turn = next(iter(self.conversation.turns[int(number) - 1 :]), None)
        self._traced = None if turn is self._traced else turn

    def on_undo(self, argument: str) -> None:
        if MAIN in self.background.jobs:
            self.background.tell(
                f"Cancelled: “{self._pending or self.background.jobs[MAIN].label}”. Earlier turns are kept."
            )
            self.background.stop(MAIN)
        elif self.conversation.can_undo:
            self.conversation.undo()
            self._did("chat.undo()")

    def on_new(self, argument: str) -> None:
        self.background.require_idle()
        self.conversation.clear()
        self._record.path = None
        self._did("chat.clear()")
        self.background.tell("A new conversation has begun. Undo brings the last one back.")

    def on_save(self, argument: str) -> None:
        path, chat, record = self._path, self.conversation, self._record

        def save() -> None:
            vars(chat).update(self._form.settings(), model=self._models.model)
            chat.save(path)
            record.path, record.saved = path, chat.turns
            self.background.tell(f"Saved {path}")

        if path.exists() and record.path != path:
            self.background.ask(
                f"{path.name} exists.", "It is not this conversation's file.", "Replace it", "Keep it", save
            )
        else:
            save()

    def on_reopen(self, argument: str) -> None:
        self.background.require_idle()
        path = self._path
        saved = saving.read(path)
        name, settings = saved.model, self._own_method(saved.options.get("method"))
        # A model object of another notebook cannot come back by its name.
        model = self._models.objects.get(name) or (name if name.startswith(("hf:", "openai")) else self._models.model)

        def show(opened: Conversation) -> None:
            def replace() -> None:
                self._records[opened] = Record.of_file(path, opened)
                self.conversation = opened
                if opened.model.id == name:
                    self._models.choose(model)
                else:
                    self.background.tell(f"Its model, {name}, is not here, so it goes on with {opened.model.id}.")

            # One on another database stays there, but would be out of sight.
            at_stake = [self._conversations.get(opened.db.source), self.conversation]
            if unsaved := next((each for each in at_stake if each and self._is_unsaved(each)), None):
                fate = f"{path.name} would take its place" if unsaved is at_stake[0] else "It stays with that database"
                text = f"It has {counted(len(unsaved.turns), 'turn')} with {unsaved.db.name}. {fate}."
                self.background.ask("Your conversation is not saved.", text, "Reopen anyway", "Keep mine", replace)
            else:
                replace()

        self.background.start("Reopening", lambda watch: Conversation.open(path, model=model, **settings), show)

    def render(self) -> str:
        chat = self.conversation
        said, samples = [turn.utterance for turn in chat.turns], self._samples
        own = [d for d in samples.dialogues if samples.database(d[0].db_id).path == chat.db.path]
        following = [
            d[len(said)].question for d in own if len(d) > len(said) and [t.question for t in d[: len(said)]] == said
        ]
        return self._page(
            "chat.html",
            **{"chat": self, "conversation": chat, "db": chat.db, "threshold": chat.threshold, "bases": BASES},
            **{"most": _TURNS_SHOWN, "suggestions": following, "is_busy": MAIN in self.background.jobs},
            changes=chat.turns[-1].changes if chat.turns else [],
            python=self._record.python,
        )

    @property
    def _record(self) -> Record:
        return self._records.setdefault(self.conversation, Record())

    @property
    def _path(self) -> Path:
        if not (name := typed_path(self.drafts["file"])):
            raise InputError("Give the conversation's file a name.")
        return Path(name).expanduser().resolve()

    def _own_method(self, saved: object) -> dict[str, Any]:
        """A file holds only the name of a user's method. The method itself may be in the list."""
        method = self._form.methods._offered.get(saved["yours"]) if isinstance(saved, dict) else None
        return {"method": method} if method else {}

    def _take_over(self, earlier: "Chat") -> None:
        self._databases.take_over(earlier._databases)
        self._conversations, self._records, db = earlier._conversations, earlier._records, self._databases.db
        self.conversation = earlier.conversation
        self._traced = earlier._traced
        self._models.take_over(earlier._models)
        self._databases.shelf.add(db)
        self._switched()

    def _is_unsaved(self, chat: Conversation) -> bool:
        return bool(chat.turns) and (chat not in self._records or chat.turns != self._records[chat].saved)

    def _take(self, fields: Fields) -> None:
        if "threshold" in fields:
            self.conversation.threshold = float(fields["threshold"])

    def _publish(self) -> None:
        with suppress(WorkbenchError):  # a field may be half typed, and Send says what is wrong
            vars(self.conversation).update(self._form.settings())

    @traitlets.observe("conversation")
    def _conversation_set(self, change: traitlets.Bunch) -> None:
        chat = self.conversation
        if change.old is chat:
            return
        self.background.stop(MAIN)
        self._databases.choose(self._databases.shelf.add(chat.db))
        self._conversations[self._databases.key], self._schema.value = chat, chat.db
        self._models.choose(chat.model)
        self._form.fill(chat)
        if chat.turns and chat not in self._records:
            self._record.code.append("# `chat` is the conversation that you gave this widget.")

    def _switched(self) -> None:
        db, name = self._databases.db, self._models.value
        earlier = self._conversations.get(self._databases.key)
        try:
            settings = self._form.settings()
            chat = earlier or Conversation(db, self.conversation.model, **self.conversation.settings)
        except InputError:
            self._databases.choose(self.conversation.db.source)
            raise
        vars(chat).update(settings, model=self.conversation.model)
        self.conversation, self._models.value = chat, name
        if chat.db is not db:  # a file that is opened again may have changed, so its turns are run again

            def show(again: Conversation) -> None:
                chat.db, chat.turns, self._schema.value = db, again.turns, db
                self._databases.shelf.add(db)

            self.background.start("Running", lambda watch: Conversation(db, chat.model).replay(chat.turns, watch), show)

    def _say(self, action: str, text: str, box: str = "", why_live: str = "") -> None:
        """The box is free for the next message at once. If the turn fails, the text comes back to an empty box."""

        def give_back() -> None:
            self._pending = ""
            if box and not self.drafts[box].strip():
                self.drafts[box] = text
            elif box and not self.background.notice:
                self.background.tell(f"Not answered: “{text}”")

        self._do("Writing SQL", action, text, give_back, why_live)
        self._pending = text
        if box:
            self.drafts[box] = ""

    def _do(
        self, label: str, action: str, argument: object, undone: Callable[[], object] = lambda: None, why_live: str = ""
    ) -> None:
        """The turn is made on a copy, so that one which is cancelled changes nothing."""
        chat, trial, is_fresh = self.conversation, copy(self.conversation), self._models.is_fresh
        self._form.methods._follow_definitions()
        vars(trial).update(self._form.settings(), model=self._models.model)
        model_code = self._models.code

        def work(watch: Watch) -> None:
            getattr(trial, action)(argument, watch=watch.afresh(is_fresh))

        def done(_: None) -> None:
            vars(chat).update(vars(trial) | chat.settings)  # the settings may have been changed meanwhile
            self._record.set_up(trial, self._databases.shelf.code(chat.db), *model_code)
            self._pending = ""
            self._did(f"chat.{action}({argument!r})")

        self.background.start(label, work, done, undone=undone, sends=_kinds_sent(trial), why_live=why_live)

    def _did(self, code: str) -> None:
        self._record.code.append(code)
        chat = self.conversation
        self.notify_change(traitlets.Bunch(name="conversation", old=chat, new=chat, owner=self, type="change"))
