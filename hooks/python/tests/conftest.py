import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def _failures_stay_with_the_test(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EMBEE_FAILURES", str(tmp_path_factory.getbasetemp() / "failures"))
