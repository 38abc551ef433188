import pytest

from gammasmith.errors import GammasmithError
from gammasmith.settings import load_settings


def test_order_is_flag_environment_file_default(isolated, monkeypatch):
    (isolated / "config.toml").write_text("format = 1\nattempts = 7\ntimeout = 7\nseed = 7")
    monkeypatch.setenv("GAMMASMITH_ATTEMPTS", "8")
    monkeypatch.setenv("GAMMASMITH_TIMEOUT", "8")
    settings = load_settings(attempts=9, timeout=None)
    assert (settings.attempts, settings.timeout, settings.seed, settings.route) == (9, 8, 7, "auto")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_file_as_windows_saves_it(isolated, encoding):
    (isolated / "config.toml").write_bytes("\r\nMax-Tokens = 5\r\n".encode(encoding))
    assert load_settings().max_tokens == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("modle = 'x'", "no setting 'modle'"),
        ("attempts = 0", "--attempts"),
        ("without = 'magic'", "no stage 'magic'"),
        ("format = 2", "Upgrade"),
        ("model = ", "Cannot read the config file"),
    ],
)
def test_a_bad_config_file(isolated, text, expected):
    (isolated / "config.toml").write_text(text)
    with pytest.raises(GammasmithError, match=expected):
        load_settings()


def test_stored_settings_hold_no_credential():
    stored = load_settings(api_key="decoy", base_url="https://me:decoy@example.org/v1?key=decoy").stored()
    assert "decoy" not in str(stored) and stored["base_url"] == "https://example.org/v1"
