from typing import Annotated

from pydantic import BeforeValidator, Field

from inventory.limits import MAX_COUNT


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Give a number, not true or false.")
    return value


# `8`, `8.0` or `"8"`. A plain `int` would also take `true`, and hold or report one GPU.
WholeNumber = Annotated[int, BeforeValidator(_not_a_switch)]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT), BeforeValidator(_not_a_switch)]
