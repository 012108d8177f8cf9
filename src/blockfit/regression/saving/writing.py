"""Saving a fit."""

from __future__ import annotations

import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from blockfit.files import replacing
from blockfit.regression.parameters import Row
from blockfit.regression.saving.container import Writer, place_of
from blockfit.regression.saving.values import Encoder

if TYPE_CHECKING:
    import xarray as xr

    from blockfit.regression.fit import Fit


def key_of(row: Row) -> list[str]:
    """A row's name in parts, since a label may itself hold a comma."""
    return [row.variable, *row.labels]


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write the draws, the model and the data to one netCDF file. A failure leaves an earlier file as it was."""
    import h5netcdf

    posterior, statistics = (fit.trace[name].to_dataset() for name in ("posterior", "sample_stats"))
    # Python's own file object gives plain errors, and needs none of the locks that network drives refuse.
    with replacing(path) as scratch, scratch.open("w+b") as stream:
        with h5netcdf.File(stream, "w") as file:
            writer = Writer(file)
            writer.add_group("posterior", posterior)
            writer.add_group("sample_stats", statistics)
            writer.finish(_manifest(fit, writer, posterior))
        stream.flush()
        os.fsync(stream.fileno())


def _manifest(fit: Fit, writer: Writer, posterior: xr.Dataset) -> dict[str, Any]:
    design, encode = fit.design, Encoder(fit.network, writer.put)
    return {
        "network": encode.network(fit.network),
        "arguments": {name: encode(value) for name, value in fit.model.arguments.items()},
        "run": {name: encode(value) for name, value in asdict(fit.run).items()},
        "mixing": {name: encode(value) for name, value in asdict(fit.mixing).items()},
        "parameters": [{"row": key_of(p.row), "prior": encode(p.prior)} for p in design.parameters.entries],
        "effects": {
            name: [
                {"row": key_of(row), **_place(row, fit.draws[name][:, :, k], writer, posterior)}
                for k, row in enumerate(effects.rows)
            ]
            for name, effects in design.effects.items()
        },
        "draws": {name: writer.put(values) for name, values in fit.draws.items() if name not in design.effects},
        "statistics": {name: place_of(values, f"sample_stats/{name}") for name, values in fit.statistics.items()},
    }


def _place(row: Row, values: NDArray[Any], writer: Writer, posterior: xr.Dataset) -> dict[str, Any]:
    """Random effects are the bulk of a file, so those that the labelled posterior holds are not stored again."""
    variable = posterior[row.variable]
    # Between the draw and the unit stand the row's own axes, such as its layer.
    labelled = enumerate(zip(variable.dims[2:-1], row.labels, strict=True), start=2)
    at = {axis: int(variable.indexes[dim].get_loc(label)) for axis, (dim, label) in labelled}
    if np.array_equal(variable[{variable.dims[axis]: k for axis, k in at.items()}].values, values):
        return place_of(values, f"posterior/{row.variable}", at)
    return writer.put(values)
