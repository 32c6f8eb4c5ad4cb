"""Turns the end of a user's function into a formula. What comes before is left to a network."""

import math
import operator
from typing import Any

import torch
from torch import Tensor, fx

from ._aten import arguments_of
from ._errors import InexpressibleError, UsageError
from ._function import Function
from ._term_rules import ELEMENTWISE, OTHERS, Call, Shape, require
from ._terms import Step, Term, constant
from ._trace import Trace, name_of

# Their results depend only on their operands' shapes.
_OF_SHAPE = (
    "sym_size",
    "sym_numel",
    "zeros_like",
    "ones_like",
    "full_like",
    "new_zeros",
    "new_ones",
    "new_full",
)
# A mean over the rows may go through these, as its gradient is then that of each row's share.
_LINEAR = ("add", "sub", "rsub", "neg", "mul", "div", "detach", "clone", "_to_copy", "to")
_MEAN = 1  # As the `reduction` of a loss.


def place_of(node: fx.Node) -> str:
    """The user's line."""
    places = (each.meta.get("custom", {}).get("place") for each in (node, *node.users))
    return next(filter(None, places), "the function")


class Formula:
    """`results` are steps, and `needs` the nodes whose values the network gives, end to end."""

    def __init__(self, function: Function, trace: Trace) -> None:
        self._trace, self._role = trace, function.role
        self._sources = dict(zip(trace.inputs, function.sources, strict=True))
        self.steps: list[Step] = []
        self.needs: list[fx.Node] = []
        self._terms: dict[fx.Node, Term] = {}
        self._averaged: set[fx.Node] = set()
        self._constants = {node for node, held in trace.tensors.items() if isinstance(held, Tensor)}
        for call in trace.calls:
            random = torch.Tag.nondeterministic_seeded in getattr(call.target, "tags", ())
            if not random and (
                name_of(call) in _OF_SHAPE or self._constants.issuperset(call.all_input_nodes)
            ):
                self._constants.add(call)
            elif self._is_mean(call) or not self._averaged.isdisjoint(call.all_input_nodes):
                self._averaged.add(call)
            self._refuse_mixing(call)
        self._own = self._choose(trace.results)
        self.results = [self._term(result).index for result in trace.results]

    def _varying(self, node: fx.Node) -> list[int]:
        """The dimensions that grow with the rows."""
        few, more = self._trace.values[node], self._trace.other_values[node]
        if isinstance(few, (list, tuple)):
            few, more = few[0], more[0]
        sizes = zip(few.shape, more.shape, strict=True) if isinstance(few, Tensor) else ()
        return [axis for axis, (one, other) in enumerate(sizes) if one != other]

    def has_rows(self, node: fx.Node) -> bool:
        return bool(self._varying(node))

    def shape(self, node: fx.Node) -> Shape:
        value = self._trace.values[node]
        require(isinstance(value, Tensor))
        if not self.has_rows(node):
            return tuple(value.shape)
        require(
            self._varying(node) == [0]
            and len(value) == len(self._trace.values[self._trace.inputs[0]])
        )
        return tuple(value.shape[1:])

    def _is_mean(self, call: fx.Node) -> bool:
        if (
            call.target is operator.getitem
            or self.has_rows(call)
            or not any(map(self.has_rows, call.all_input_nodes))
        ):
            return False
        is_whole = name_of(call) == "mean" or arguments_of(call).get("reduction") == _MEAN
        return is_whole and self._trace.values[call].numel() == 1

    def _refuse_mixing(self, call: fx.Node) -> None:
        operands = [each for each in call.all_input_nodes if each not in self._constants]
        if call in self._constants:
            return
        problem = None
        if len(self._varying(call)) > 1:
            problem = "pairs each row with every other; look for shapes (rows,) and (rows, 1)"
        elif call in self._averaged and self._role != "loss":
            problem = "mixes the rows of a batch; give it a dimension, as in mean(-1)"
        elif call in self._averaged and not self._is_mean(call):
            is_product = name_of(call) in ("mul", "div") and (
                len(operands) > 1 or (call.args[1] in self._averaged and name_of(call) == "div")
            )
            if is_product or name_of(call) not in _LINEAR:
                problem = (
                    "uses a mean over the rows, which may only be scaled and added to the result"
                )
        elif (
            call not in self._averaged
            and not self.has_rows(call)
            and any(map(self.has_rows, operands))
        ):
            problem = (
                "mixes the rows of a batch, which only a learner on hogpen.Actors can do; "
                "to reduce within each row, give it a dimension, as in sum(-1)"
            )
        if problem:
            raise UsageError(f"{place_of(call)}: {name_of(call)} {problem}")

    def _choose(self, results: list[fx.Node]) -> set[fx.Node]:
        """The calls that a formula can compute, and that lead to nothing else."""
        needed = set(self._trace.calls)
        own: set[fx.Node] = set()
        for call in reversed(self._trace.calls):
            users = [
                each for each in call.users if each in needed and name_of(each) not in _OF_SHAPE
            ]
            if (
                call not in self._constants
                and all(each in own for each in users)
                and self._can_compute(call)
            ):
                own.add(call)
        waiting = [node for node, source in self._sources.items() if source["of"] == "builtin"]
        for node in [*waiting, *self._averaged]:
            self._require_own(node, own, needed)
        return own

    def _require_own(self, node: fx.Node, own: set[fx.Node], needed: set[fx.Node]) -> None:
        for each in [node] * (node in needed) + [user for user in node.users if user in needed]:
            if each not in own and each not in self._constants:
                raise UsageError(
                    f"{place_of(each)}: the builtin loss and a mean over the rows take only "
                    "arithmetic; to leave rows out, multiply by a mask"
                )

    def _can_compute(self, call: fx.Node) -> bool:
        steps: list[Step] = []

        def stand_in(node: fx.Node) -> Term:
            return Term(steps, {}, math.prod(self.shape(node)))

        try:
            self._compute(call, stand_in)
        except InexpressibleError:
            return False
        return True

    def _number(self, node: fx.Node) -> float | None:
        """If it is one constant throughout, whatever the rows."""
        if node not in self._constants:
            return None
        both = [
            torch.as_tensor(values[node]).flatten()
            for values in (self._trace.values, self._trace.other_values)
        ]
        return float(both[0][0]) if all(each.eq(both[0][0]).all() for each in both) else None

    def _resolved(self, call: fx.Node) -> tuple[str, dict[str, Any]]:
        """Its name and arguments, with two idioms as the calls that they come to."""
        source: Any = call.args[0]
        if call.target is operator.getitem:
            if name_of(source) == "broadcast_tensors":
                return "expand", {"self": source.args[0][call.args[1]]}
            require(name_of(source) in ("max", "min") and call.args[1] == 0)
            return name_of(source), arguments_of(source)
        arguments = arguments_of(call)
        if name_of(call) == "index":  # As in x[torch.arange(len(x)), action].
            rows, *others = arguments["indices"]
            values: Any = self._trace.other_values.get(rows)
            require(
                len(others) == 1
                and rows in self._constants
                and values.equal(torch.arange(len(values)))
            )
            return "gather", {"self": source, "dim": 1, "index": others[0]}
        return name_of(call), arguments

    def _compute(self, call: fx.Node, term_of: Any) -> Term | None:
        """None for a list, whose items are computed where they are taken."""
        if name_of(call) in ("broadcast_tensors", "max", "min") and isinstance(
            self._trace.values[call], (list, tuple)
        ):
            return None
        require(self.has_rows(call) or call in self._averaged)
        name, arguments = self._resolved(call)
        pairwise = name in ELEMENTWISE or (name in ("min", "max") and "other" in arguments)
        require(pairwise or name in OTHERS)
        tensors = {
            key: each
            for key, each in arguments.items()
            if isinstance(each, fx.Node) and isinstance(self._trace.values[each], Tensor)
        }
        if name in ("expand_as", "type_as"):
            del tensors["other"]
        require(
            bool(tensors)
            and all(
                key in tensors or not isinstance(each, fx.Node) or name in ("expand_as", "type_as")
                for key, each in arguments.items()
            )
        )
        shapes = {key: self.shape(each) for key, each in tensors.items()}
        first = next(iter(tensors.values()))
        result = (
            shapes["self"]
            if self._is_mean(call) and name != "cross_entropy_loss"
            else self.shape(call)
        )
        for key, each in tensors.items():
            shape = (
                shapes[key]
                if self.has_rows(each)
                else ((1,) * len(result) + shapes[key])[len(shapes[key]) :]
            )
            kept = max((axis + 1 for axis, size in enumerate(shape) if size > 1), default=0)
            fits = (
                shape[:kept] == result[:kept]
                if pairwise
                else self.has_rows(each) or each in self._averaged
            )
            require(fits or self._number(each) is not None)
        require(self._keeps_values(name, first, call))
        given = Call(
            arguments | {key: term_of(each) for key, each in tensors.items()}, shapes, result
        )
        width = math.prod(result)
        if self._is_mean(call) and name == "mean":
            return given.x.sum(1) / width
        term = (ELEMENTWISE | OTHERS)[name](given).widened(width)
        return term.sum(1) / width if self._is_mean(call) else term

    def _keeps_values(self, name: str, operand: fx.Node, call: fx.Node) -> bool:
        """A formula has only floats, so it cannot round, or take the bits of a whole number."""
        before, after = (self._trace.values[each].dtype for each in (operand, call))
        if name.startswith(("bitwise", "__")):
            return bool(after == torch.bool)
        if name in ("_to_copy", "to", "type_as"):
            return bool(
                before in (after, torch.bool)
                or after.is_floating_point
                or not (before.is_floating_point or after == torch.bool)
            )
        return after != torch.bool or name not in ("add", "sum")

    def _term(self, node: fx.Node) -> Term:
        if node not in self._terms:
            self._terms[node] = self._new_term(node)
        return self._terms[node]

    def _new_term(self, node: fx.Node) -> Term:
        shape = self.shape(node)
        width = math.prod(shape)
        if (number := self._number(node)) is not None:
            return constant(self.steps, number).widened(width if self.has_rows(node) else 1)
        if node in self._own:
            term = self._compute(node, self._term)
            assert term is not None
            return term
        if (source := self._sources.get(node)) is None:
            first = sum(math.prod(self.shape(each)) for each in self.needs)
            self.needs.append(node)
            return Term(self.steps, {"op": "network", "first": first, "count": width}, width)
        if source["of"] == "builtin":
            return Term(self.steps, {"op": "builtin"}, 1)
        return Term(self.steps, self.input_of(node), width)

    def input_of(self, node: fx.Node) -> Step:
        users = [each for user in node.users for each in user.users]
        place = next(map(place_of, users), "the function")
        return {
            "op": "input",
            "shape": list(self.shape(node) or (1,)),
            "place": place,
        } | self._sources[node]
