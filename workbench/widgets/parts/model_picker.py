"""The field that names a model and, for a server, its address and key."""

from contextlib import suppress

from markupsafe import Markup

from workbench.errors import InputError, WorkbenchError
from workbench.models import Model, default_model_name, load_model
from workbench.models.cache import CachedModel
from workbench.models.loading import DEFAULT_MODEL, SMALL_MODEL
from workbench.widgets.panel import Fields, Panel, Part, State

_SERVERS = ("openai:", "openai-completions:")
RECORDED_MODELS = (DEFAULT_MODEL, SMALL_MODEL)
_TINY_MODEL = "hf:HuggingFaceTB/SmolLM2-360M-Instruct"


def _server_of(address: str) -> list[str]:
    """An address up to its path."""
    return address.split("/")[:3]


class ModelPicker(Part):
    """`value` is the field's text. A key stays in the kernel's memory, and never reaches the page again."""

    value = State()

    def __init__(self, screen: Panel, model: Model | str | None) -> None:
        super().__init__(screen)
        self.objects: dict[str, Model] = {}  # offered under their ids, so that the user can come back to one
        self.is_fresh = False
        self._address = self._key = ""
        self._keys_cleared = 0  # each gives the page a new, empty field
        self.choose(model)

    @property
    def name(self) -> str:
        return self.value.strip() or default_model_name()

    @property
    def model(self) -> Model:
        if self.name in self.objects:
            return self.objects[self.name]
        if self.name in _SERVERS:
            raise InputError(f"Write the name under which the model is served after the colon, as in {self.name}NAME.")
        return load_model(self.name, url=self._address, key=self._key)

    @property
    def code(self) -> tuple[list[str], str]:
        """The Python that comes before the model is used, and that which stands for it."""
        if self.name in self.objects:
            return [f"# `model` is your own object, {self.name!r}."], "model"
        if not (self._is_server and (self._address or self._key)):
            return [], repr(self.name)
        given = {
            "url": "getpass('Address: ')" if self._is_address_secret else self._address and repr(self._address),
            "key": self._key and "getpass('Key: ')",
        }
        keywords = ", ".join(f"{name}={value}" for name, value in given.items() if value)
        imports = ["from getpass import getpass"] if "getpass(" in keywords else []
        return [*imports, f"model = wb.load_model({self.name!r}, {keywords})"], "model"

    def choose(self, model: Model | str | None) -> None:
        if isinstance(model, str | None):
            self.value = model or default_model_name()
            return
        with suppress(WorkbenchError):
            if self.value and self.model is model:
                return
        self.value = load_model(model).id
        self.objects.pop(model.id, None)
        with suppress(WorkbenchError):
            if isinstance(model, CachedModel) and self.model == model:  # its name is enough
                return
        self.objects[model.id] = model

    def take_over(self, other: "ModelPicker") -> None:
        self.value, self.is_fresh, self._address, self._key = other.value, other.is_fresh, other._address, other._key
        self.objects = other.objects | self.objects

    @property
    def _is_server(self) -> bool:
        return self.name.startswith(_SERVERS) and self.name not in self.objects

    @property
    def _is_address_secret(self) -> bool:
        return "@" in self._address or "?" in self._address

    def _take(self, fields: Fields) -> None:
        self.value = fields.get("model", self.value)
        self.is_fresh = bool(fields.get("fresh", self.is_fresh))
        address = fields.get("address", self._address).strip()
        if self._key and _server_of(address) != _server_of(self._address) and "key" not in fields:
            self._key, self._keys_cleared = "", self._keys_cleared + 1
            self.background.tell("The API key was for another server, so it has been cleared.")
        self._address = address
        self._key = self.drafts.pop("key", self._key).strip()

    def _markup(self) -> Markup:
        models = dict.fromkeys([*self.objects, *RECORDED_MODELS, _TINY_MODEL, *_SERVERS])
        return self._page("model_picker.html", value=self.value, models=models)

    def _server_markup(self) -> Markup:
        if not self._is_server:
            return Markup()
        return self._page(
            "server.html", is_secret=self._is_address_secret, has_key=bool(self._key), cleared=self._keys_cleared
        )
