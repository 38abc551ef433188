"""The plan: a typed, complete description of one analysis. Energies are in TeV and angles in degrees."""

from __future__ import annotations

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict

PLAN_FORMAT = 1

Analysis = Literal["selection", "significance", "spectrum", "ring_map", "fit3d"]
SpectralModel = Literal["power_law", "log_parabola", "cutoff_power_law"]

ANALYSES: dict[Analysis, str] = {
    "selection": "run selection",
    "significance": "reflected-region significance",
    "spectrum": "1D spectrum",
    "ring_map": "ring-background map",
    "fit3d": "3D point-source fit",
}


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Wanted(Part):
    """A result that the request asks for."""

    key: str
    quantity: str | None = None
    """A name from `quantities.QUANTITIES`, or None if the meaning is unclear."""
    unit: str | None = None
    named: bool = False
    """The request spells out the key, so a script must use it."""
    is_error: bool = False
    e_min: float | None = None
    e_max: float | None = None
    energy: float | None = None
    weighted: bool = False


class Circle(Part):
    name: str = ""
    ra: float
    dec: float
    radius: float = 0


class Plan(Part):
    """A field is None where the analysis has no use for it, or where no cut applies."""

    analysis: Analysis
    store: str = "."
    target: Circle | None = None

    runs: list[int] | None = None
    skip_runs: list[int] | None = None
    first_runs: int | None = None
    pointing_radius: float | None = None
    zenith_min: float | None = None
    zenith_max: float | None = None
    date_from: date | None = None
    date_to: date | None = None

    e_min: float | None = None
    e_max: float | None = None
    n_bins: int | None = None
    safe_range: bool | None = None
    stack: bool | None = None

    on_radius: float | None = None
    containment: bool | None = None
    n_off_regions: int | None = None
    exclusion_radius: float | None = None
    also_excluded: list[Circle] | None = None

    frame: Literal["icrs", "galactic"] | None = None
    width: float | None = None
    pixel: float | None = None
    offset_max: float | None = None
    ring_inner: float | None = None
    ring_outer: float | None = None
    correlation_radius: float | None = None
    correlate_off: bool | None = None

    spectral_model: SpectralModel | None = None
    reference: float | None = None
    fixed: dict[str, float] | None = None
    position_free: bool | None = None
    background_norm_free: bool | None = None
    background_tilt_free: bool | None = None

    plot: str = "plot.png"
    wanted: list[Wanted] = []
