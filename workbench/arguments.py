"""Checking an argument against a type, with an error that names the argument."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from workbench.errors import InputError

Count = Annotated[int, Field(ge=0)]
PositiveCount = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]

_adapter = cache(TypeAdapter)


def checked(name: str, value: Any, kind: Any) -> Any:
    """The value, if it is of that type. NumPy's numbers count as Python's.

    >>> checked("shots", -1, Count)
    Traceback (most recent call last):
    workbench.errors.InputError: shots cannot be -1: it should be greater than or equal to 0.
    """
    is_numpy_number = getattr(value, "shape", None) == ()
    try:
        return _adapter(kind).validate_python(value.item() if is_numpy_number else value, strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{part!r}]" for part in fault["loc"][:1]) if isinstance(value, dict | list) else ""
        raise InputError(
            f"{name} cannot be {value!r:.80}: {fault['msg'].replace('Input', place or 'it', 1)}."
        ) from None
