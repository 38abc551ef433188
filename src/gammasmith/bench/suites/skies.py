"""The simulated skies that a suite can name, as `"data": "simulated:NAME"`."""

from __future__ import annotations

from pathlib import Path

from gammasmith.domains.gammapy.data.simulate import CRAB_LIKE, Injected, simulated_folder

# The names and places are invented, so that no model can know an answer.
SURVEY = {
    "bright": Injected("SIM J0412+318", 63.1, 31.8, amplitude=6.4e-11, index=2.27),
    "soft": Injected("SIM J1047-443", 161.8, -44.3, amplitude=2.6e-11, index=3.15, n_runs=6),
    "cutoff": Injected("SIM J1621+087", 245.3, 8.7, amplitude=1.3e-10, index=1.85, e_cut=4.5, n_runs=5),
    "curved": Injected("SIM J0755-126", 118.8, -12.6, amplitude=1.4e-10, index=2.35, beta=0.22),
    "wide": Injected("SIM J2109+524", 317.3, 52.4, amplitude=9.2e-11, index=2.1, sigma=0.17, n_runs=3),
    "faint": Injected("SIM J2359-205", 359.9, -20.5, amplitude=7.5e-12, index=2.45, n_runs=7),
    "empty": Injected("SIM J1330+271", 202.5, 27.1, amplitude=0, index=2, n_runs=3),
    "quiet": Injected("SIM J1902-618", 285.5, -61.8, amplitude=3.1e-11, index=2.9, n_runs=3),
    "flare": Injected("SIM J1902-618", 285.5, -61.8, amplitude=1.5e-10, index=2.3, n_runs=2),
}
SKIES = {"survey": tuple(SURVEY.values()), "crab": (CRAB_LIKE,)}


def sky_folder(name: str) -> Path:
    return simulated_folder(SKIES[name])
