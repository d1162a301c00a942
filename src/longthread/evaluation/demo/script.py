"""What the user asks, and what the simulated model does about it.

The model keeps no state. It acts on the request that reaches it and on nothing else, so the work fails if the proxy
drops the current task or the result that the model is waiting for.
"""

import re

from longthread.evaluation.demo.workspace import BUG, FIX, REGIONS
from longthread.evaluation.simulator import Call, Reply, Request

TASKS = ("Take a snapshot before we change anything.", *(f"Fix the rounding in {region}.py." for region in REGIONS))


def model(request: Request) -> Reply:
    result = request.last_result
    regions = re.findall(r"Fix the rounding in (\w+)\.py", request.text)
    if not regions:
        return (
            Reply("The snapshot is saved.") if result else _use("bash", "Snapshot first.", command="python snapshot.py")
        )
    path = f"{regions[-1]}.py"
    if result is None or result.startswith("Edited"):
        return _use("bash", "The checks will show where this stands.", command=f"python check.py {regions[-1]}")
    if "checks failed" in result:
        return _use("read", "The amounts are a cent short. The cause must be in the module.", path=path)
    if line := next((line for line in result.splitlines() if BUG in line), None):
        return _use("edit", "It floors before it rounds.", path=path, oldText=line, newText=line.replace(BUG, FIX))
    return Reply(f"{path} rounds correctly now." if "All checks passed" in result else "I am stuck.")


def _use(tool: str, reasoning: str, **arguments: str) -> Reply:
    return Reply(calls=(Call(tool, dict(arguments)),), reasoning=reasoning)
