"""Optuna's study, for study.cc. A request is the size of a message in the shared memory."""

from __future__ import annotations

import json
import random
import time
import warnings
from typing import Any

import _hogpen_owner as owner

_ATTEMPTS = 4


class _Study:
    def __init__(self, setup: dict[str, Any]) -> None:
        import optuna

        warnings.simplefilter("ignore")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._optuna = optuna
        self._space: dict[str, Any] = setup["space"]
        self._distributions = {key: self._distribution(axis) for key, axis in self._space.items()}
        self._options: dict[str, Any] = {
            "direction": "maximize",
            "sampler": optuna.samplers.TPESampler(
                seed=setup["seed"], multivariate=True, constant_liar=True
            ),
            "pruner": optuna.pruners.SuccessiveHalvingPruner(
                min_resource=setup["first_report"], reduction_factor=2
            ),
        }
        self._study = optuna.create_study(**self._options)
        self._running: dict[int, Any] = {}
        self._seen: set[int] = set()
        self._unseen: list[Any] = []

    def join(self, place: str, name: str, attempt: int = 1) -> None:
        """Moves to the study of that name in a storage."""
        from optuna.storages.journal import JournalFileBackend, JournalStorage

        try:
            storage = place if "://" in place else JournalStorage(JournalFileBackend(place))
            self._study = self._optuna.create_study(
                storage=storage, study_name=name, load_if_exists=True, **self._options
            )
        except Exception:
            # Hosts that start together collide when they make a new database's tables.
            if attempt == _ATTEMPTS:
                raise
            time.sleep(attempt * random.uniform(0.1, 0.5))
            self.join(place, name, attempt + 1)

    def abandon(self) -> None:
        for trial in self._running.values():
            self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)

    def next_of_others(self) -> str | None:
        if not self._unseen:
            self._unseen = [
                trial
                for trial in reversed(self._study.get_trials(deepcopy=False))
                if trial.state.is_finished() and trial.number not in self._seen
            ]
        while self._unseen:
            trial = self._unseen.pop()
            self._seen.add(trial.number)
            if record := trial.user_attrs.get("hogpen"):
                return str(record)
        return None

    def _distribution(self, axis: dict[str, Any]) -> Any:
        kinds = self._optuna.distributions
        if "choices" in axis:
            return kinds.CategoricalDistribution(range(len(axis["choices"])))
        if axis["whole"]:
            return kinds.IntDistribution(int(axis["low"]), int(axis["high"]), log=axis["log"])
        return kinds.FloatDistribution(axis["low"], axis["high"], log=axis["log"])

    def ask(self, number: int | None, drawn: dict[str, float]) -> Any:
        """A trial of an earlier launch brings what it had drawn. A storage numbers its own."""
        if drawn:
            self._study.enqueue_trial(
                {
                    key: at if self._space[key].get("whole") is False else int(at)
                    for key, at in drawn.items()
                }
            )
        trial = self._study.ask(self._distributions)
        number = number or trial.number + 1
        self._running[number] = trial
        self._seen.add(trial.number)
        return number, trial.params

    def report(self, number: int, step: int, score: float) -> bool:
        self._running[number].report(score, step)
        return bool(self._running[number].should_prune())

    def tell(self, number: int, score: float | None, record: str) -> None:
        """One that failed counts as stopped at once, so that its settings are avoided."""
        state = self._optuna.trial.TrialState
        self._running[number].set_user_attr("hogpen", record)
        self._study.tell(
            self._running.pop(number), score, state.PRUNED if score is None else state.COMPLETE
        )


def main() -> None:
    setup = owner.settle()
    try:
        study = _Study(setup)
    except ModuleNotFoundError:
        owner.reply(b"missing")
        return
    owner.done()
    memory = owner.memory()
    for size in owner.requests():
        method, *arguments = json.loads(memory[:size])
        try:
            answer = {"value": getattr(study, method)(*arguments)}
        except Exception as error:
            answer = {"problem": str(error.__cause__ or error).partition("\n")[0]}
        owner.reply(json.dumps(answer).encode())
