import pytest

pytest.register_assert_rewrite("slow.agents.features", "slow.agents.harness", "slow.agents.remote_control")
