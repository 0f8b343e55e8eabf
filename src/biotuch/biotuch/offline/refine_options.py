"""All that the user asked of `refine`, besides which files to read and write."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from biotuch_body.model import load_body_model
from biotuch_body.settings import BodyModelSettings
from biotuch_core.errors import BioTuchError
from biotuch_core.settings import Settings, read_groups
from biotuch_refiner.paper.method import check_installed

from biotuch.settings import REFINE_GROUPS, RefineSettings


@dataclass(frozen=True)
class Options:
    given: dict[str, str]
    """Only what the user set, since a bag may supply the rest."""

    @classmethod
    def checked(cls, given: Mapping[str, str], runs_here: bool = True) -> Self:
        """Refuses whatever can be refused before any input is read."""
        read_groups(REFINE_GROUPS, given)
        given = dict(sorted(given.items()))
        if given.get("body_model", "") not in ("", "open"):
            given["body_model"] = str(Path(given["body_model"]).expanduser().resolve())
        options = cls(given)
        if options.method != "ours" and options.causal:
            raise BioTuchError("the paper's method needs the whole recording: drop --causal or --method")
        if options.method != "ours" and runs_here:
            check_installed()
        load_body_model(options.body_model)
        return options

    def settings[Group: Settings](self, group: type[Group], recorded: Mapping[str, Any] | None = None) -> Group:
        """The group's values: the user's, or else those `recorded` with a bag, or else the defaults."""
        return group.from_own({**(recorded or {}), **self.given})

    @property
    def body_model(self) -> str:
        return self.settings(BodyModelSettings).body_model

    @property
    def method(self) -> str:
        return self.settings(RefineSettings).method

    @property
    def causal(self) -> bool:
        return self.settings(RefineSettings).causal

    @property
    def camera_offset_s(self) -> float | None:
        """None if it is to be estimated."""
        return self.settings(RefineSettings).camera_offset_s if "camera_offset_s" in self.given else None
