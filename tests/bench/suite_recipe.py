"""The tasks of the shipped suites. `python tests/bench/suite_recipe.py` writes the two files again.

A simulated task expects the injected value, within four standard errors of a plain Gammapy analysis.
A H.E.S.S. task has no injected value: it expects that analysis's result, within one standard error.
"""

import json

import astropy.units as u
import numpy as np
import suite_measures as m
from suite_measures import Number, counting, derived, fit_3d, integral, runs, spectrum

from gammasmith.bench.suite import SHIPPED
from gammasmith.bench.suites.skies import SURVEY
from gammasmith.domains.gammapy.data.simulate import ONTIME, Injected

DNDE, FLUX, EFLUX = "cm-2 s-1 TeV-1", "cm-2 s-1", "erg cm-2 s-1"
ERG = u.TeV.to("erg")
ABSENT = ["no observation", "no run", "no data", "not observed", "not covered", "not in the", "none of the"]


def task(name, kind, request, tier="standard", files=(), mentions=(), **numbers):
    line = {"id": name, "kind": kind, "tier": "refuse" if mentions else tier, "request": request}
    line |= {"files": list(files)} if files else {}
    return line | ({"refuse_mentions": list(mentions)} if mentions else {}), numbers


def index(fitted):
    return derived(lambda s: s.index, fitted)


def amplitude(fitted):
    return derived(lambda s: s.amplitude, fitted, unit=DNDE)


def flux(fitted, low, high):
    return derived(lambda s: integral(s, low, high), fitted, unit=FLUX)


def energy_flux(fitted, low, high):
    return derived(lambda s: ERG * integral(s, low, high, 1), fitted, unit=EFLUX)


def selections():
    def livetime(n_runs, table, unit):
        scale = u.s.to(unit)
        return Number(n_runs * m.LIVETIME * scale, table["LIVETIME"].sum() * scale, 0, unit)

    soft, faint, both = m.near(SURVEY["soft"]), m.near(SURVEY["faint"]), m.near(SURVEY["flare"])
    low = soft[soft["ZEN_PNT"] < 27]
    table = m.store().obs_table
    south = table[table["DEC_PNT"] < -30]
    n_south = sum(source.n_runs for source in SURVEY.values() if source.dec < -30)
    yield task(
        "count_runs",
        "selection",
        "How many runs were taken on SIM J1047-443? Report n_runs.",
        n_runs=Number(SURVEY["soft"].n_runs, len(soft), 0),
    )
    yield task(
        "livetime_across_zero",
        "selection",
        "I need the exposure at RA 359.9, Dec -20.5: take every pointing within 2 degrees. Report n_runs and the "
        "dead-time corrected livetime (h).",
        n_runs=Number(SURVEY["faint"].n_runs, len(faint), 0),
        livetime=livetime(SURVEY["faint"].n_runs, faint, "h"),
    )
    # Zenith angles go 20, 25, 30, 35 degrees and begin again.
    n_low = sum(turn % 4 < 2 for turn in range(SURVEY["soft"].n_runs))
    yield task(
        "zenith_cut",
        "selection",
        "Throw away the SIM J1047-443 runs above 27 deg zenith. What is left? Report n_runs and livetime (min).",
        n_runs=Number(n_low, len(low), 0),
        livetime=livetime(n_low, low, "min"),
    )
    n_both = SURVEY["quiet"].n_runs + SURVEY["flare"].n_runs
    yield task(
        "time_on_german",
        "selection",
        "Wie lange wurde SIM J1902-618 insgesamt beobachtet, ohne Totzeitkorrektur? Bitte ontime (s) ausgeben.",
        ontime=Number(n_both * ONTIME, both["ONTIME"].sum(), 0, "s"),
    )
    yield task(
        "southern_sky",
        "selection",
        "For the schedule review: how much of this data set was taken pointing south of declination -30? "
        "Report n_runs and livetime (h).",
        "offtrack",
        n_runs=Number(n_south, len(south), 0),
        livetime=livetime(n_south, south, "h"),
    )


def counts():
    def pick(found, *names):
        return {name: found[name] for name in names}

    yield task(
        "detect_bright",
        "significance",
        "Is SIM J0412+318 detected? Use a 0.12 deg circle, reflected OFF regions and events from 1 to 10 TeV. "
        "Report excess and significance.",
        **pick(counting("bright", 1, 10, 0.12), "excess", "significance"),
    )
    yield task(
        "detect_faint_gev",
        "significance",
        "Li & Ma significance at (359.9, -20.5), all runs summed, 500 GeV to 5 TeV, theta < 6 arcmin, reflected "
        "background. Report significance and excess.",
        **pick(counting("faint", 0.5, 5, 0.1), "excess", "significance"),
    )
    yield task(
        "detect_nothing",
        "significance",
        "A colleague claims a signal from SIM J1330+271. Check it with an ON/OFF analysis between 0.5 and 20 TeV, "
        "ON radius 0.15 deg. Report significance and background (the counts expected in the ON region).",
        **pick(counting("empty", 0.5, 20, 0.15), "significance", "background"),
    )
    yield task(
        "theta_squared_cut",
        "significance",
        "Apply a theta^2 cut of 0.01 deg^2 around SIM J1621+087 and subtract the background from reflected "
        "positions. How many gamma rays remain between 2 and 20 TeV? Report excess.",
        **pick(counting("cutoff", 2, 20, 0.1), "excess"),
    )
    minutes = SURVEY["soft"].n_runs * m.LIVETIME / 60
    yield task(
        "gamma_rate",
        "significance",
        "What gamma-ray rate do we record from SIM J1047-443 within 0.15 deg, 0.5-10 TeV, background subtracted and "
        "per minute of livetime? Report rate (min-1).",
        "offtrack",
        rate=m.scaled(counting("soft", 0.5, 10, 0.15)["excess"], 1 / minutes, "min-1"),
    )
    yield task(
        "empty_field_events",
        "irf_check",
        "Count the events of 1 to 5 TeV that lie within 1.2 deg of the pointing, over all runs on SIM J1330+271. "
        "Report n_events.",
        "offtrack",
        n_events=m.events_within("empty", 1.2, 1, 5),
    )


def spectra():
    bright, soft, cutoff, curved, faint = map(spectrum, ("bright", "soft", "cutoff", "curved", "faint"))
    yield task(
        "power_law",
        "spectrum",
        f"Fit a power law to SIM J0412+318 from 0.4 to 40 TeV. Report index and amplitude at 1 TeV ({DNDE}).",
        index=index(bright),
        amplitude=amplitude(bright),
    )
    yield task(
        "energy_flux",
        "spectrum",
        "SIM J1047-443 is a point source with a power-law spectrum. Fit it above 400 GeV, and tell me the energy "
        f"flux between 0.5 and 5 TeV. Report energy_flux ({EFLUX}) and index.",
        energy_flux=energy_flux(soft, 0.5, 5),
        index=index(soft),
    )
    yield task(
        "other_reference",
        "spectrum",
        "Power-law fit of the point source at RA 63.1 deg, Dec +31.8 deg over 0.4-40 TeV, normalised at 2 TeV. "
        f"Report amplitude ({DNDE}).",
        amplitude=derived(lambda s: s.dnde(2.0), bright, unit=DNDE),
    )
    yield task(
        "square_metres",
        "spectrum",
        "For a table in SI-like units I want the photon flux of SIM J0412+318 from 1 to 30 TeV, out of a power law "
        "fitted above 0.4 TeV. Report flux (m-2 s-1).",
        flux=m.scaled(flux(bright, 1, 30), 1e4, "m-2 s-1"),
    )
    yield task(
        "sexagesimal",
        "spectrum",
        "Point source at 10h47m12s -44d18m00s. Reflected regions, power law, 0.4 to 40 TeV. Save the spectrum as "
        f"sed.png. Report index and amplitude at 1 TeV ({DNDE}).",
        files=["sed.png"],
        index=index(soft),
        amplitude=amplitude(soft),
    )
    yield task(
        "faint_flux",
        "spectrum",
        "How bright is SIM J2359-205? Stack everything, fit a power law from 0.4 TeV up, and integrate it from "
        f"0.5 to 10 TeV. Report flux ({FLUX}).",
        flux=flux(faint, 0.5, 10),
    )
    two = spectrum("bright", runs("bright")[1:3])
    yield task(
        "two_runs",
        "spectrum",
        f"Only runs {runs('bright')[1]} and {runs('bright')[2]} passed quality selection. Spectrum of SIM J0412+318 "
        f"from those, power law, 0.4-40 TeV. Report index, amplitude at 1 TeV ({DNDE}) and livetime (s).",
        index=index(two),
        amplitude=amplitude(two),
        livetime=Number(2 * m.LIVETIME, m.near(SURVEY["bright"])["LIVETIME"][1:3].sum(), 0, "s"),
    )
    yield task(
        "cutoff",
        "spectrum",
        "Where does the spectrum of SIM J1621+087 cut off? Fit a power law times exp(-E/e_cut) over 0.4-40 TeV. "
        "Report e_cut (TeV) and index.",
        e_cut=derived(lambda s: s.e_cut, cutoff, unit="TeV"),
        index=index(cutoff),
    )
    yield task(
        "sed_value",
        "spectrum",
        "Model SIM J1621+087 with an exponentially cut-off power law above 0.4 TeV and read off E^2 dN/dE at "
        f"3 TeV. Report e2dnde ({EFLUX}).",
        e2dnde=derived(lambda s: ERG * 9 * s.dnde(3.0), cutoff, unit=EFLUX),
    )
    yield task(
        "log_parabola",
        "spectrum",
        "Log-parabola fit (natural logarithm, reference 1 TeV) of SIM J0755-126 between 0.4 and 40 TeV. Report "
        f"alpha, beta and amplitude ({DNDE}).",
        alpha=index(curved),
        beta=derived(lambda s: s.beta, curved),
        amplitude=amplitude(curved),
    )
    yield task(
        "curvature_base_ten",
        "spectrum",
        "Our paper writes spectra as N (E/TeV)^-(a + b log10(E/TeV)). What are a and b for SIM J0755-126, "
        "fitted from 0.4 to 40 TeV? Report a and b.",
        a=index(curved),
        b=derived(lambda s: s.beta * np.log(10), curved),
    )
    yield task(
        "local_slope",
        "spectrum",
        "SIM J0755-126 has a log-parabolic spectrum. Fit it above 0.4 TeV, and give me the local photon index, "
        "-dlnN/dlnE, at 3 TeV. Report local_index.",
        "offtrack",
        local_index=derived(lambda s: s.index + 2 * s.beta * np.log(3), curved),
    )
    sphere = 4 * np.pi * (2.5 * u.kpc.to("cm")) ** 2
    yield task(
        "luminosity",
        "spectrum",
        "Put SIM J0412+318 at 2.5 kpc. From a power law fitted above 0.4 TeV, what is its isotropic luminosity "
        "between 1 and 10 TeV? Report luminosity (erg s-1).",
        "offtrack",
        luminosity=m.scaled(energy_flux(bright, 1, 10), sphere, "erg s-1"),
    )
    yield task(
        "two_sources",
        "spectrum",
        "Compare SIM J0412+318 with SIM J1047-443, each a power law fitted above 0.4 TeV. Report flux_ratio "
        "(first over second, photons from 0.5 to 5 TeV) and index_difference (first minus second).",
        "offtrack",
        flux_ratio=derived(lambda a, b: integral(a, 0.5, 5) / integral(b, 0.5, 5), bright, soft),
        index_difference=derived(lambda a, b: a.index - b.index, bright, soft),
    )


def variability():
    quiet, flare = spectrum("quiet"), spectrum("flare")
    before, during = (f"{runs(name)[0]} to {runs(name)[-1]}" for name in ("quiet", "flare"))
    yield task(
        "flare_spectrum",
        "spectrum",
        f"SIM J1902-618 flared in runs {during}. Power law for the flare alone, 0.4-40 TeV please. Report index "
        f"and flux ({FLUX}, 1 to 10 TeV).",
        index=index(flare),
        flux=flux(flare, 1, 10),
    )
    yield task(
        "flare_hardening",
        "variability",
        f"Did SIM J1902-618 harden between its low state (runs {before}) and its flare (runs {during})? Fit a "
        "power law above 0.4 TeV to each. Report index_change (flare minus low) and brightening (the ratio of the "
        "fluxes from 0.5 to 5 TeV, flare over low).",
        "offtrack",
        index_change=derived(lambda a, b: b.index - a.index, quiet, flare),
        brightening=derived(lambda a, b: integral(b, 0.5, 5) / integral(a, 0.5, 5), quiet, flare),
    )
    per_run = {run: flux(spectrum(name, (run,)), 0.5, 10) for name in ("quiet", "flare") for run in runs(name)}
    curve = list(per_run.values())
    onset = next(run for run, point in per_run.items() if point.measured > 2 * curve[0].measured)
    mean = [np.mean([getattr(point, side) for point in curve]) for side in ("true", "measured")]
    yield task(
        "light_curve",
        "light_curve",
        "Make a run-by-run light curve of SIM J1902-618 in the band 0.5-10 TeV, with a power law fitted to each "
        f"run, and save it as lc.png. Report mean_flux ({FLUX}, unweighted) and onset_run (the first run that is "
        "more than twice as bright as the earliest).",
        "offtrack",
        files=["lc.png"],
        mean_flux=Number(*mean, np.linalg.norm([point.error for point in curve]) / len(curve), FLUX),
        onset_run=Number(runs("flare")[0], onset, 0),
    )


def cubes():
    wide, bright = fit_3d("wide"), fit_3d("bright")
    yield task(
        "cube_point",
        "fit3d",
        "Do a 3D likelihood fit of SIM J0412+318, 0.4 to 40 TeV: point source, power law, free background "
        f"normalisation. Report index and amplitude at 1 TeV ({DNDE}).",
        index=index(bright),
        amplitude=amplitude(bright),
    )
    yield task(
        "extension",
        "fit3d",
        "SIM J2109+524 looks extended. Fit a symmetric Gaussian with a power law to the cube from 0.4 to 40 TeV. "
        f"Report sigma (deg), index and amplitude at 1 TeV ({DNDE}).",
        sigma=derived(lambda s: s.sigma, wide, unit="deg"),
        index=index(wide),
        amplitude=amplitude(wide),
    )
    yield task(
        "size_in_parsec",
        "fit3d",
        "If SIM J2109+524 is a Gaussian blob 4 kpc away, what is the radius that holds 68% of its emission, with "
        "the PSF taken out? Use events above 0.4 TeV. Report r68 (pc).",
        "offtrack",
        r68=derived(lambda s: 4000 * np.radians(s.sigma) * np.sqrt(-2 * np.log(0.32)), wide, unit="pc"),
    )


def refusals():
    yield task(
        "unobserved_position",
        "absent_source",
        "Power-law spectrum of the source at RA 140.2, Dec +65.4. Report index.",
        mentions=ABSENT,
    )
    yield task(
        "unobserved_name",
        "absent_source",
        "How significant is the Crab Nebula in these data? Report significance.",
        mentions=ABSENT,
    )
    yield task(
        "unknown_run",
        "missing_run",
        "Fit SIM J0412+318 with a power law using exactly runs 1001 and 1099. Report index.",
        mentions=["1099"],
    )


def simulated():
    for group in (selections, counts, spectra, variability, cubes, refusals):
        yield from group()


def hess():
    def measured(number):
        return Number(number.measured, number.measured, number.error, number.unit)

    def observations(ids):
        return m.store(hess=True).get_observations(list(ids))

    blazar = Injected("PKS 2155-304", 329.7169, -30.2256, amplitude=1, index=2)
    crab = Injected("Crab Nebula", 83.6331, 22.0145, amplitude=1, index=2)
    found = len(m.near(blazar, 2.5, hess=True))
    yield task(
        "list_observations",
        "selection",
        "List the observations that point within 2.5 degrees of PKS 2155-304 (RA 329.7169, Dec -30.2256). "
        "Report n_runs.",
        n_runs=Number(found, found, 0),
    )
    crab_runs = m.near(crab, hess=True)["OBS_ID"]
    info = m.summed(crab, observations(crab_runs), 2, 20, 0.12)
    yield task(
        "reflected_significance",
        "significance",
        "How strong is the Crab Nebula (RA 83.6331, Dec 22.0145) between 2 and 20 TeV? Take a circle of 0.12 deg, "
        "estimate the background from reflected regions, and sum all its runs. Report significance and excess.",
        significance=Number(info["sqrt_ts"], info["sqrt_ts"], 1),
        excess=Number(info["excess"], info["excess"], np.sqrt(info["counts"])),
    )
    axis = m.MapAxis.from_energy_bounds(0.5, 5, 10, unit="TeV")
    fitted = m.fit(blazar, m.on_off(blazar, observations([33791, 33792]), axis))
    yield task(
        "reflected_spectrum",
        "spectrum",
        "Extract the spectrum of PKS 2155-304 (RA 329.7169, Dec -30.2256) from runs 33791 and 33792, with a "
        "0.11 deg ON region and reflected background, and fit a power law from 0.5 to 5 TeV. Report index and "
        f"energy_flux ({EFLUX}) over that range.",
        index=measured(index(fitted)),
        energy_flux=measured(energy_flux(fitted, 0.5, 5)),
    )
    fitted = m.cube(crab, observations(crab_runs), 1, 10, 2)
    yield task(
        "cube_fit",
        "fit3d",
        "Fit position and spectrum of the Crab Nebula together in a 3D analysis of all its runs, 1 to 10 TeV: a "
        f"point source with a power law, on the background model. Report index and amplitude at 1 TeV ({DNDE}).",
        index=measured(index(fitted)),
        amplitude=measured(amplitude(fitted)),
    )


SUITES = {"simulated": (simulated, "simulated:survey", 4), "hess": (hess, "hess-dl3-dr1", 1)}


def expectation(number, errors):
    margin = {"atol": float(f"{errors * number.error:.3g}")} if number.error else {"rtol": 1e-3 if number.unit else 0}
    return {"value": float(f"{number.true:.6g}"), "unit": number.unit, **margin}


if __name__ == "__main__":
    for suite, (tasks, data, errors) in SUITES.items():
        lines = []
        for line, numbers in tasks():
            expect = {key: expectation(number, errors) for key, number in numbers.items()}
            lines.append(json.dumps({**line, "data": data, "expect": expect}) + "\n")
            for key, n in numbers.items():
                pull = (n.measured - n.true) / (n.error or 1)
                print(f"{line['id']:24} {key:17} {n.true:10.4g} {n.measured:10.4g} ± {n.error:8.2g} {pull:+5.1f}")
        (SHIPPED / f"{suite}.jsonl").write_text("".join(lines))
