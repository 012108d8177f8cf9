"""Stochastic block models: test known groups, find unknown ones, and simulate."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Each public name and its home. They load on first use, so that `import blockfit` costs nothing.
_HOMES = {
    "InputError": "errors",
    "Network": "network",
    "read": "io.reading",
    "sbm": "simulation.sbm",
    "erdos_renyi": "simulation.sbm",
    "Simulator": "simulation.sbm",
    "detect": "detection.detect",
    "Partition": "detection.partition",
    "embed": "detection.embedding",
    "BlockClustering": "detection.estimator",
    "Model": "regression.model",
    "Fit": "regression.fit",
    "power": "regression.power",
    "Power": "regression.simulation.tally",
    "compare": "regression.answers.loo",
    "load": "regression.saving",
    "ConvergenceWarning": "regression.sampling.diagnostics",
    "Normal": "regression.priors",
    "StudentT": "regression.priors",
    "HalfNormal": "regression.priors",
    "Exponential": "regression.priors",
    "LKJ": "regression.priors",
    "Reports": "regression.reporting",
    "Detection": "regression.detectability",
    "Latent": "regression.unknowns.latent",
}

__all__ = ["plot", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("blockfit.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'blockfit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"blockfit.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
