"""What an installed agent runs to have a daemon. Agents' configs hold these command lines, so they must keep working.

python -m longthread.daemon.wake                  start it
python -m longthread.daemon.wake url UPSTREAM     and print the global URL for an upstream
python -m longthread.daemon.wake mcp              and serve the tools
"""

import runpy
import sys

from longthread.config.home import Home
from longthread.daemon.control import ensure_running
from longthread.errors import UserError


def main() -> None:
    home = Home.find()
    ensure_running(home)
    match sys.argv[1:]:
        case ["url", upstream]:
            from longthread.agents.base_urls import global_url

            print(global_url(home, upstream))
        case ["mcp"]:
            runpy.run_module("longthread", run_name="__main__")


if __name__ == "__main__":
    try:
        main()
    except UserError as fault:
        sys.exit(f"longthread: {fault}")
