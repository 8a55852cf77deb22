# SPDX-License-Identifier: BSD-3-Clause
"""A parameter that a system or a workload declares for itself."""

from typing import Any, Literal

from pydantic import model_validator

from trapsim.config import values
from trapsim.config.files import Record, lower_keys
from trapsim.config.parameters import Parameter
from trapsim.paths import ROOT

LARGEST = 1 << 62


class Declared(Record):
    default: bool | int | str
    description: str = ""
    kind: Literal["text", "number", "size", "page-size", "flag", "choice", "words"] = "text"
    choices: tuple[str, ...] = ()
    least: int = 0
    most: int = LARGEST
    # Shipped files, as a pattern. The name of each is a choice too.
    choices_from: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_value(cls, given: Any) -> Any:
        table = lower_keys(given, "an argument") if isinstance(given, dict) else {"default": given}
        default = table.get("default")
        implied = (
            "flag"
            if isinstance(default, bool)
            else "number"
            if isinstance(default, int)
            else "text"
        )
        kind = table.get(
            "kind", "choice" if table.keys() & {"choices", "choices_from"} else implied
        )
        return table | {"kind": str(kind).lower()}

    def as_parameter(self, name: str) -> Parameter:
        found = sorted(ROOT.glob(self.choices_from)) if self.choices_from else []
        choice = values.Choice((*self.choices, *(path.stem for path in found)))
        kinds: dict[str, values.Kind] = {
            "text": values.Text(),
            "number": values.number(self.least, self.most),
            "size": values.size(self.least, self.most),
            "page-size": values.PageSize(),
            "flag": values.Flag(),
            "choice": choice,
            "words": values.Words(choice),
        }
        kind = kinds[self.kind]
        return Parameter(name, kind, self.description, values.parse(name, kind, self.default), True)
