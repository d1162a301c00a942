from longthread.core import own_tools
from longthread.engine.tools.table import TOOLS


def test_every_tool_is_known_as_ours_in_a_history():
    assert set(own_tools.NAMES) == {tool.name for tool in TOOLS}
