"""Two rules for every test, those in the docs included: none draws by luck, and none skips unseen.

``pytest --no-skips`` fails if a test was skipped, since that test has checked nothing.
"""

import numpy as np
import pytest

# scikit-learn's own checks skip the array API, which our estimators do not claim to support.
EXPECTED_SKIP = "SCIPY_ARRAY_API"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--no-skips", action="store_true", help="fail if a test is skipped")
    parser.addoption("--seed", type=int, default=0, help="what random_state=None draws from")


def _seed_global_generator(config: pytest.Config) -> None:
    np.random.seed(config.getoption("seed"))  # noqa: NPY002 (the generator that scikit-learn uses)


# Each fixture and each test is seeded apart, so that their order makes no difference.
@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> None:
    _seed_global_generator(request.config)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    _seed_global_generator(item.config)


def _forbidden_skips(config: pytest.Config) -> list[pytest.TestReport]:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not config.getoption("no_skips") or reporter is None:
        return []
    skipped = reporter.stats.get("skipped", [])
    return [report for report in skipped if EXPECTED_SKIP not in str(report.longrepr)]


def pytest_sessionfinish(session: pytest.Session) -> None:
    if _forbidden_skips(session.config):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    for report in _forbidden_skips(terminalreporter.config):
        terminalreporter.line(f"FAILED under --no-skips: {report.nodeid}", red=True)
