"""The options that state a model, for every command that takes one."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

import blockfit as bf
from blockfit.cli.signatures import set_options
from blockfit.errors import InputError, unknown

FAMILY_HELP = (
    "bernoulli, binomial, poisson or gaussian. With several outcomes, repeat this, --link, --trials or --exposure in "
    "their order, or as OUTCOME=VALUE."
)


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False, rich_help_panel="The model")


def _model(
    network: Any,
    outcome: list[str] | None = None,
    family: Annotated[list[str] | None, _option(FAMILY_HELP, "NAME")] = None,
    link: Annotated[list[str] | None, _option("logit or probit.", "NAME")] = None,
    blocks: Annotated[list[str] | None, _option("A node column of groups. Repeat for more.", "COLUMN")] = None,
    latent: Annotated[str | None, _option("A number of unknown groups to infer, or auto.", "K")] = None,
    sender: Annotated[list[str] | None, _option("Node predictors of sending.", "FORMULA")] = None,
    receiver: Annotated[list[str] | None, _option("Node predictors of receiving.", "FORMULA")] = None,
    node: Annotated[list[str] | None, _option("Node predictors, if undirected.", "FORMULA")] = None,
    dyad: Annotated[list[str] | None, _option("Pair predictors.", "FORMULA")] = None,
    trials: Annotated[list[str] | None, _option("For binomial ties: a column, number or sum.", "COLUMN")] = None,
    exposure: Annotated[list[str] | None, _option("For Poisson ties: a column, number or sum.", "COLUMN")] = None,
    node_effects: Annotated[bool, _option("Each node's own tendencies. On by default.")] = True,
    dyad_effects: Annotated[bool | None, _option("Each pair's own effect. On unless undirected and binary.")] = None,
    priors: Annotated[list[str] | None, _option('A preset, or "dyad_sd=HalfNormal(1)". Repeatable.', "PRIOR")] = None,
    by_wave: Annotated[list[str] | None, _option("A term that changes by wave, or all.", "NAME")] = None,
    reports: Annotated[bool, _option("The two outcomes are reports of giving, then of getting.")] = False,
    recall: Annotated[str | None, _option("With --reports: predictors of recall.", "FORMULA")] = None,
    false_positive: Annotated[str | None, _option("With --reports: predictors of false names.", "FORMULA")] = None,
    duplication: Annotated[str | None, _option("With --reports: predictors of repeating.", "FORMULA")] = None,
    detection: Annotated[str | None, _option("Node columns of times seen and of scans.", "SEEN,SCANS")] = None,
    detection_predictors: Annotated[str | None, _option("Predictors of being missed.", "FORMULA")] = None,
) -> Any:
    errors = {"recall": recall, "false_positive": false_positive, "duplication": duplication}
    if reports and len(outcome or ()) != 2:
        raise InputError("--reports needs --outcome twice: the column of giving, then the column of getting.")
    if any(errors.values()) and not reports:
        raise InputError("--recall, --false-positive and --duplication need --reports.")
    sightings = [name.strip() for name in detection.split(",")] if detection else []
    if len(sightings) != 2 and (detection or detection_predictors):
        raise InputError("--detection takes the node column of times seen, then the scans: seen,scans or seen,40.")
    unknown_groups = [] if latent is None else [bf.Latent(None if latent.lower() == "auto" else _number(latent))]
    return bf.Model(
        network,
        outcome=bf.Reports(*outcome or (), **errors) if reports else _one_or_all(outcome),
        family=_by_layer(family),
        link=_by_layer(link),
        blocks=[*(blocks or ()), *unknown_groups],
        sender=sender,
        receiver=receiver,
        node=node,
        dyad=dyad,
        trials=_by_layer(trials),
        exposure=_by_layer(exposure),
        node_effects=node_effects,
        dyad_effects=dyad_effects,
        priors=_priors(priors or []),
        by_wave=by_wave == ["all"] or by_wave or False,
        detection=bf.Detection(sightings[0], _number(sightings[1]), predictors=detection_predictors)
        if sightings
        else None,
    )


def _one_or_all(values: list[Any] | None) -> Any:
    return values[0] if values and len(values) == 1 else values or None


def _by_layer(values: list[str] | None) -> Any:
    """One value for all layers, a list in their order, or a dict from entries such as groom=scans."""
    named = [re.fullmatch(r"([^=()<>!`]+)=([^=].*)", value) for value in values or ()]
    if not any(named):
        return _one_or_all([_number(value) for value in values or ()])
    if not all(named):
        raise InputError(f"Name the outcome in all of {', '.join(values or ())}, as OUTCOME=VALUE, or in none.")
    return {match[1].strip(): _number(match[2].strip()) for match in named if match}


def _number(text: str | None) -> Any:
    """A number if the text is one, and otherwise the text."""
    try:
        number = float(text or "")
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def _priors(entries: list[str]) -> Any:
    from blockfit.regression.priors import PRIORS

    if len(entries) <= 1 and "=" not in "".join(entries):
        return _one_or_all(entries)
    priors = {}
    for entry in entries:
        wrong = InputError(f'--priors takes one preset, or priors such as "sender[age]=Normal(0, 1)", not {entry!r}.')
        if not (parts := re.fullmatch(r"(.+)=\s*(\w+)\((.*)\)\s*", entry)):
            raise wrong
        name, kind, numbers = parts.groups()
        if kind not in PRIORS:
            raise unknown("prior", kind, PRIORS)
        try:
            priors[name.strip()] = PRIORS[kind](*map(_number, numbers.split(",")))
        except TypeError as error:
            raise wrong from error
    return priors


def states_model(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the model's options, and hand it the result as `model`. It goes under `reads_network`."""
    stated, own = inspect.signature(_model).parameters, inspect.signature(command, eval_str=True).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        model = _model(**{name: arguments[name] for name in stated})
        command(model=model, **{name: value for name, value in arguments.items() if name in own})

    set_options(run, stated.values(), own.values(), without="model")
    return run
