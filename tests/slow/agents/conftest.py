import pytest

pytest.register_assert_rewrite("agents.features", "agents.harness", "agents.remote_control")
