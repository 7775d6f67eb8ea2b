import pytest

pytest.register_assert_rewrite("support.fake_gpu")

from support.fake_gpu import FAKES, Host  # noqa: E402


def host_for(folder, engine):
    if engine != "counters" and not (FAKES / "libsanitizer-public.so").exists():
        pytest.skip("the instrumenting engine is not in this build")
    return Host(folder, engine=engine)


@pytest.fixture(params=["counters", "instrument"])
def engine(request):
    return request.param


@pytest.fixture
def host(tmp_path, engine):
    """The test runs once with each engine."""
    return host_for(tmp_path, engine)


@pytest.fixture
def counters(tmp_path):
    return host_for(tmp_path, "counters")


@pytest.fixture
def instrument(tmp_path):
    return host_for(tmp_path, "instrument")


@pytest.fixture
def auto(tmp_path):
    return host_for(tmp_path, "auto")
