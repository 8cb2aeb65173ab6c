"""The chat's settings other than the model: the method, the evidence, the demonstrations and the decoding."""

import json
from typing import Any

from markupsafe import Markup

from workbench.datasets import Dataset
from workbench.dialogue.conversation import Conversation, options_for
from workbench.dialogue.generation import STATE_PROMPT
from workbench.errors import InputError
from workbench.methods.asking import checked_evidence
from workbench.methods.options import DEFAULT_METHOD
from workbench.methods.task import Method
from workbench.widgets.panel import Panel, Part, State
from workbench.widgets.parts.method_picker import MethodPicker, as_method


class _ChatMethodPicker(MethodPicker):
    """A conversation has one more method than `ask`."""

    value = State(lambda method: method if method == STATE_PROMPT else as_method(method), DEFAULT_METHOD)

    def _offer(self, method: Method | str) -> str:
        if method == STATE_PROMPT:
            self._offered[STATE_PROMPT], self._titles[STATE_PROMPT] = STATE_PROMPT, "ConversaDB"
        return super()._offer(method)


class ChatForm(Part):
    def __init__(self, screen: Panel) -> None:
        super().__init__(screen)
        self.methods = _ChatMethodPicker(methods=[STATE_PROMPT], screen=screen)
        self.pool: Dataset | None = None  # stays on offer when it is unticked

    def fill(self, chat: Conversation) -> None:
        self.methods.value = chat.method
        if chat.pool is not None:
            self.pool = chat.pool
        self.drafts["evidence"], self.drafts["pool"] = chat.evidence, "" if chat.pool is None else "on"
        self.drafts["decoding"] = json.dumps(dict(chat.decoding), ensure_ascii=False) if chat.decoding else ""

    def settings(self) -> dict[str, Any]:
        """As a Conversation takes them, and checked."""
        try:
            decoding = json.loads(self.drafts["decoding"].strip() or "{}")
        except ValueError:
            decoding = None
        if not isinstance(decoding, dict):
            raise InputError('Decoding, under Settings, is a JSON object such as {"max_tokens": 2000}.')
        method, pool = self.methods.value, self.pool if self.drafts["pool"] else None
        options_for(method, True, True, pool, decoding)
        evidence = checked_evidence(self.drafts["evidence"])
        return {"method": method, "evidence": evidence, "pool": pool, "decoding": decoding or None}

    def _markup(self) -> Markup:
        return self._page("chat_form.html", methods=self.methods._markup(), pool=self.pool)
