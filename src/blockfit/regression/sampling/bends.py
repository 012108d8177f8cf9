"""All the bends of a tuned density. They hold only for the whitening that they were found with."""

from blockfit.regression.density.assemble import Density
from blockfit.regression.density.bend import Bend
from blockfit.regression.sampling.ridge import ridge_of
from blockfit.regression.sampling.walls import walls_of


def bends_of(density: Density) -> dict[int, Bend]:
    """By the position of the parameter that each follows."""
    return walls_of(density) | ridge_of(density)


def straighten(density: Density) -> None:
    """Give them to the densities that are built from now on."""
    density.problem.bends = list(bends_of(density).values())
