"""Finds where an environment keeps its action mask."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from . import masks
from .errors import RefusalError
from .masks import INFO, LISTED, METHOD, OBSERVATION, Place, name_of
from .spaces import FINAL, Path, Tree
from .wrappers import parameters

_KEY = re.compile(r"((legal|valid|avail|available)_?)?actions?_?masks?", re.IGNORECASE)
_METHODS = (
    "action_masks",
    "action_mask",
    "get_action_masks",
    "get_action_mask",
    "valid_action_mask",
    "legal_action_mask",
)
_DEEPEST = 4


def _paths(holder: Any, path: Path = ()) -> Iterator[Path]:
    """Of the entries that are named like a mask, the outer ones first."""
    if len(path) == _DEEPEST or not isinstance(holder, (Mapping, tuple)):
        return
    keys = list(holder if isinstance(holder, Mapping) else range(len(holder)))
    keys = [key for key in keys if isinstance(key, (str, int)) and key not in FINAL]
    for key in keys:
        # The last is how Tianshou has it.
        if _KEY.fullmatch(str(key)) or key in LISTED or (key == "mask" and "obs" in keys):
            yield (*path, key)
    for key in keys:
        if key != "final_info":
            yield from _paths(holder[key], (*path, key))


def require_none(info: Mapping[Any, Any]) -> None:
    """For the steps of a run that has no masks, as the probe came across none."""
    for key in ("action_mask", "action_masks"):
        if info.get(key) is not None:
            raise RefusalError(
                f'its info has an "{key}" now, but had none in the steps that were tried before '
                "the run; give one after every reset too"
            )


class MaskSearch:
    """Looks at what an environment shows, until it has found a mask."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self._at_reset = False
        self._steps_with = self._steps_without = 0

    def _candidates(self, env: Any, observation: Any, info: Any, agent: Any) -> Iterator[Place]:
        for where, holder in ((OBSERVATION, observation), (INFO, info)):
            yield from ([where, *path] for path in _paths(holder))
        if isinstance(info, Mapping) and "mask" in info:
            yield [INFO, "mask"]
        # An attribute may be set only by the first step.
        for name in (*_METHODS, *LISTED) if self._steps_with + self._steps_without < 2 else ():
            found = masks.attribute(env, name)
            if found is None or (name in LISTED and not callable(found)):
                continue
            declared = parameters(found).values() if callable(found) else ()
            needed = [p for p in declared if p.default is p.empty and not str(p).startswith("*")]
            if agent is not None and len(declared) > 0 and len(needed) <= 1:
                yield [METHOD, name, True]
            elif not needed:
                yield [METHOD, name, False]

    def _find(self, env: Any, actions: Tree, view: tuple[Any, Any], agent: Any) -> list[Place]:
        found = []
        for place in self._candidates(env, *view, agent):
            try:
                if masks.Masks({"places": [place]}, actions).given(env, *view, agent) is None:
                    continue
            except NotImplementedError:
                continue
            except RefusalError:
                # Such a name may stand for something else. A bad mask under another is an error.
                if name_of(place) in (*LISTED, "mask"):
                    continue
            found.append(place)
        # The usual name comes before the others in the same holder.
        order = (OBSERVATION, INFO, METHOD)
        return sorted(found, key=lambda at: (order.index(at[0]), name_of(at) in (*LISTED, "mask")))

    def look(
        self, env: Any, actions: Tree, view: tuple[Any, Any], agent: Any, after_reset: bool
    ) -> Any:
        """Takes the observation and the info of one that is to act. Returns its mask, or None."""
        if masks.width(actions) == 0:
            return None
        if not self.places:
            self.places = self._find(env, actions, view, agent)
            self._at_reset = after_reset
        try:
            mask = masks.Masks({"places": self.places}, actions).given(env, *view, agent)
        except RefusalError:  # The run says what is wrong with it.
            return None
        if not after_reset:
            self._steps_with += mask is not None
            self._steps_without += mask is None
        return mask

    def source(self) -> dict[str, Any] | None:
        """For `Masks`."""
        return {"places": self.places} if self.places else None

    def refuse_if_unclear(self) -> None:
        only_info = {place[0] for place in self.places} == {INFO}
        if only_info and self._at_reset and self._steps_without and not self._steps_with:
            raise RefusalError(
                f'its info has an "{self.places[0][-1]}" after a reset but not after a step, which '
                "may mean that it still holds or that all is legal; give one after each step too"
            )
