from tests.session.conftest import project  # noqa: F401
