import pytest

from gammasmith.bench.suite import load_suite


def test_the_shipped_suites_cover_what_the_docs_say():
    assert sum(bool(case.expect) for case in load_suite("simulated").cases) >= 30
    assert [case.kind for case in load_suite("hess").cases] == ["selection", "significance", "spectrum", "fit3d"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["simulated", "hess"])
def test_a_real_analysis_finds_each_expected_value(name, request):
    import suite_recipe

    if name == "hess":
        request.getfixturevalue("hess")
    tasks, _, errors = suite_recipe.SUITES[name]
    for case, (line, numbers) in zip(load_suite(name).cases, tasks(), strict=True):
        assert (case.request, case.expect.keys()) == (line["request"], numbers.keys())
        for key, number in numbers.items():
            expected = case.expect[key]
            assert expected.value == pytest.approx(number.true, rel=1e-5 if name == "simulated" else 1e-2, abs=0)
            assert expected.atol == pytest.approx(errors * number.error, rel=0.2, abs=0)
            assert expected.holds(number.measured), (case.id, key)
