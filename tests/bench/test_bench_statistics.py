from itertools import product

import numpy as np
import pytest
from bench_helpers import stored
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from gammasmith.bench import statistics
from gammasmith.bench.compare import compare
from gammasmith.errors import GammasmithError

# Darwin's maize, crossed minus self-fertilised, in eighths of an inch.
DARWIN = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]


@given(st.integers(0, 60), st.integers(0, 60))
def test_mcnemar_matches_statsmodels(b, c):
    assert statistics.mcnemar(b, c) == pytest.approx(mcnemar([[5, b], [c, 5]], exact=True).pvalue)


@pytest.mark.parametrize("p_values", [[0.01, 0.04, 0.03, 0.005], [0.3], [0.5, 0.02, 0.02, 1, 0, 0.021, 0.4]])
def test_holm_matches_statsmodels(p_values):
    assert statistics.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_sign_flip_matches_fishers_count():
    """The Design of Experiments, section 21: 1,726 of the 32,768 sign patterns are as extreme."""
    assert statistics.sign_flip(DARWIN) == pytest.approx(1726 / 32768, abs=0.005)


@given(st.lists(st.integers(-9, 9), max_size=7))
def test_sign_flip_is_exact_for_few_pairs(differences):
    totals = [abs(np.dot(signs, differences)) for signs in product((1, -1), repeat=len(differences))]
    assert statistics.sign_flip(differences) == pytest.approx(np.mean(np.array(totals) >= abs(sum(differences))))


def test_the_bootstrap_of_zeros_and_ones_is_binomial():
    assert statistics.bootstrap([1] * 12 + [0] * 28) == pytest.approx(
        binom.ppf([0.025, 0.975], 40, 0.3) / 40, abs=0.026
    )
    assert statistics.bootstrap([2, 2]) == (2, 2) and statistics.bootstrap([2]) is None


def test_arms_of_one_folder(tmp_path):
    results = stored(tmp_path, gammasmith="r r r r r r f r e", direct="w w w f f f r r r")
    (found,) = compare(results)
    assert (found.before, found.after) == ("direct@ollama:m", "gammasmith@ollama:m")
    assert (len(found.rescues), found.regressions, found.unpaired) == (6, ["t6"], ["t8"])
    right = found.differences[0]
    assert (right.before, right.after, right.p) == (2 / 8, 7 / 8, 2 * 8 / 2**7)
    assert [d.p_holm for d in found.differences] == statistics.holm([d.p for d in found.differences])
    assert compare(results, before="gammasmith")[0].rescues == ["t6"]
    with pytest.raises(GammasmithError, match="no arm 'best'"):
        compare(results, after="best")


def test_repeats_do_not_multiply_the_evidence(tmp_path):
    (found,) = compare(stored(tmp_path / "a", direct="www wwr"), stored(tmp_path / "b", direct="rrr rwr"))
    assert (found.rescues, found.differences[0].p) == (["t0", "t1"], 0.5)


def test_nothing_to_compare(tmp_path):
    first = stored(tmp_path / "a", direct="r")
    with pytest.raises(GammasmithError, match="no second arm"):
        compare(first)
    with pytest.raises(GammasmithError, match="share no scored task"):
        compare(first, stored(tmp_path / "b", direct="e"))


def test_the_command(tmp_path, cli):
    stored(tmp_path, gammasmith="r r", direct="w r")
    assert "rescues      1  t0" in cli("bench", "compare", tmp_path).stdout
