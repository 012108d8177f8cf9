"""What becomes of each layer's dyad effects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from blockfit.regression.density import thresholds
from blockfit.regression.density.tape import Integers
from blockfit.regression.design import Design


@dataclass(frozen=True)
class DyadPlan:
    """A dyad's rows of η run by layer in the order of `sampled`, `thresholded` and the rest, then by direction."""

    design: Design
    #: The layers whose effects go through `effects`, and the binary ones whose effects go through `thresholds`.
    sampled: list[int]
    thresholded: list[int]

    @classmethod
    def of(cls, design: Design) -> DyadPlan:
        """With one layer, those of Gaussian ties are residuals and those of directed binary ties are integrated out."""
        names = [layer.family.name for layer in design.layers]
        if design.dyad_covariance is None or names == ["gaussian"] or (names, design.directions) == (["bernoulli"], 2):
            return cls(design, [], [])
        binary = [k for k, name in enumerate(names) if name == "bernoulli" and design.observation is None]
        return cls(design, [k for k in range(len(names)) if k not in binary], binary)

    @property
    def has_effects(self) -> bool:
        return bool(self.sampled or self.thresholded)

    @property
    def order(self) -> list[int]:
        return self.sampled + self.thresholded or list(range(len(self.design.layers)))

    def first_row(self, layer: int) -> int:
        return self.order.index(layer) * self.design.directions

    @property
    def covariance_rows(self) -> Integers:
        """For each row of η, its row in the design's covariance."""
        directions = self.design.directions
        return (directions * np.array(self.order)[:, None] + np.arange(directions)).ravel()

    @property
    def n_sampled(self) -> int:
        return len(self.sampled) * self.design.directions

    @property
    def links(self) -> list[str]:
        """Of the thresholded rows."""
        return [self.design.layers[k].family.link for k in self.thresholded for _ in range(self.design.directions)]

    @property
    def n_coordinates(self) -> int:
        """That the sampler moves for each dyad."""
        return self.n_sampled + thresholds.n_coordinates(self.links)
