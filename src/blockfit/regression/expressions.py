"""Evaluating one factor of a formula, such as `log(mass)` or `same(sex)`.

The text is walked as a syntax tree against a fixed list of functions. It is never run, so a formula from a saved file
can do nothing but arithmetic.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from blockfit.errors import InputError, unknown
from blockfit.regression.columns import Scope, Values, as_categories

_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "I": np.positive,
    **{name: getattr(np, name) for name in ("abs", "exp", "log", "log10", "log1p", "log2", "sqrt")},
}
_PAIR_FUNCTIONS = ("same", "absdiff", "sender", "receiver")
_ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


class Use(Enum):
    """Which values of a column a factor can take."""

    ANY = auto()
    #: It tells values apart without measuring them, as `C(x)`, `same(x)` and `x == 1` do.
    LEVELS = auto()
    POSITIVE = auto()
    ABOVE_MINUS_ONE = auto()
    #: Some other range, as in `log(x - 3)`.
    LIMITED = auto()


_USES = {
    **dict.fromkeys(("log", "log10", "log2", "sqrt"), Use.POSITIVE),
    **dict.fromkeys(("C", "same"), Use.LEVELS),
    "log1p": Use.ABOVE_MINUS_ONE,
}


class Expression:
    def __init__(self, text: str) -> None:
        self.text = text
        self._quoted: dict[str, str] = {}
        #: The centre and spread that `scale` found on first use, so that later pairs get the same.
        self._moments: dict[int, tuple[float, float]] = {}
        try:
            self._tree = ast.parse(re.sub(r"`([^`]*)`", self._quote, text).strip(), mode="eval").body
        except (SyntaxError, ValueError) as error:
            raise InputError(f"Cannot read {text!r}. Put `backticks` around a column name that has spaces.") from error

    def _quote(self, match: re.Match[str]) -> str:
        alias = f"_quoted_{len(self._quoted)}"
        self._quoted[alias] = match[1]
        return alias

    def _name(self, node: ast.expr) -> str | None:
        """A name, with the dots that R's column names have."""
        if isinstance(node, ast.Attribute) and (start := self._name(node.value)):
            return f"{start}.{node.attr}"
        return self._quoted.get(node.id, node.id) if isinstance(node, ast.Name) else None

    def node_columns(self, *, of_pairs: bool) -> list[tuple[str, Use]]:
        """Each place where it reads a node column. In a factor of pairs, those are inside `same` and its like."""
        return [(name, use) for name, use, inside in self._reads(self._tree, Use.ANY, False) if inside == of_pairs]

    def _reads(self, node: ast.expr, use: Use, inside: bool) -> Iterator[tuple[str, Use, bool]]:
        if name := self._name(node):
            yield name, use, inside
        elif isinstance(node, ast.Call):
            function = (self._name(node.func) or "").removeprefix("np.")
            for argument in node.args:
                yield from self._reads(argument, _use_in_call(function, use), inside or function in _PAIR_FUNCTIONS)
        else:
            for part in ast.iter_child_nodes(node):
                if isinstance(part, ast.expr):
                    yield from self._reads(part, _use_in_arithmetic(node, use), inside)

    def __call__(self, scope: Scope) -> Values:
        with np.errstate(all="ignore"):
            values = self._evaluate(self._tree, scope)
        if np.ndim(values) == 0:
            raise InputError(f"{self.text!r} is a constant, and the model already has an intercept.")
        return values

    def _evaluate(self, node: ast.expr, scope: Scope) -> Any:
        if name := self._name(node):
            return scope.column(name)
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.float64(number)
            case ast.UnaryOp(op=ast.USub()):
                return -self._numbers(node.operand, scope)
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return _ARITHMETIC[type(node.op)](self._numbers(node.left, scope), self._numbers(node.right, scope))
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() as test], comparators=[ast.Constant(value=level)]):
                values = self._evaluate(node.left, scope)
                return np.where(pd.isna(values), np.nan, (values == level) == isinstance(test, ast.Eq))
            case ast.Compare(ops=[order], comparators=[other]) if type(order) in _ORDERINGS:
                left, right = self._numbers(node.left, scope), self._numbers(other, scope)
                return np.where(np.isnan(left + right), np.nan, _ORDERINGS[type(order)](left, right))
            case ast.Call(args=[argument], keywords=[]) if function := self._name(node.func):
                return self._call(function.removeprefix("np."), argument, scope)
        raise InputError(
            f"Cannot use {self.text!r} in a formula. It may hold columns, numbers, arithmetic and functions."
        )

    def _numbers(self, node: ast.expr, scope: Scope) -> Any:
        values = self._evaluate(node, scope)
        if isinstance(values, pd.Categorical):
            raise InputError(
                f"{self.text!r} needs numbers, but the column holds text such as {values.categories[0]!r}."
            )
        return values

    def _call(self, function: str, argument: ast.expr, scope: Scope) -> Any:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](self._numbers(argument, scope))
        if function == "C":
            return as_categories(self._evaluate(argument, scope))
        if function in ("scale", "center"):
            values = self._numbers(argument, scope)
            mean, sd = self._moments.setdefault(argument.col_offset, (np.nanmean(values), np.nanstd(values, ddof=1)))
            return (values - mean) / (sd if function == "scale" and sd > 0 else 1)
        if function not in _PAIR_FUNCTIONS:
            raise unknown("function", function, [*_PAIR_FUNCTIONS, *_FUNCTIONS, "C", "scale", "center"])
        nodes, senders, receivers = scope.ends(function)
        values = (self._numbers if function == "absdiff" else self._evaluate)(argument, nodes)
        if np.ndim(values) == 0:
            raise InputError(f"In {self.text!r}, {function}() needs a node column.")
        if function in ("sender", "receiver"):
            return values[senders if function == "sender" else receivers]
        if isinstance(values, pd.Categorical):
            values = np.where(values.codes < 0, np.nan, values.codes)
        gap = np.abs(values[senders] - values[receivers])
        return gap if function == "absdiff" else 1 - np.sign(gap)


def _use_in_call(function: str, use: Use) -> Use:
    """What a function needs of its argument, when this is needed of its result."""
    if use is Use.LEVELS or function in ("I", "sender", "receiver"):
        return use
    if function in ("abs", "absdiff", "exp"):
        return Use.ANY
    return _USES.get(function, use) if use is Use.ANY or function in ("C", "same") else Use.LIMITED


def _use_in_arithmetic(node: ast.expr, use: Use) -> Use:
    match node:
        case ast.Compare(ops=[test]):
            return Use.ANY if type(test) in _ORDERINGS else Use.LEVELS
        case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=float(power))) if use is Use.ANY and power % 1:
            return Use.POSITIVE
        case ast.BinOp(op=ast.Add()) if use is Use.POSITIVE and "1" in map(ast.unparse, (node.left, node.right)):
            return Use.ABOVE_MINUS_ONE
        case ast.BinOp(op=ast.Add() | ast.Mult() | ast.Div() | ast.Pow()) if use is Use.POSITIVE:
            return use
    return use if use in (Use.ANY, Use.LEVELS) else Use.LIMITED
