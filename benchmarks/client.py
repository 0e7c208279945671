"""What the TypeScript client costs an app: a call beside plain fetch, and a change in a window of 1,000."""

import json
from pathlib import Path

from benchmarks.options import read_options
from benchmarks.servers import serving
from benchmarks.table import print_table
from tests.support.config import open_project
from tools import node

PROJECT = "bench"
SCRIPT = Path(__file__).with_suffix(".js")


def main() -> None:
    options = read_options(__doc__)
    node.run("npm", "run", "build", cwd=node.CLIENT)
    # The client's cost is the same in both modes.
    with serving(options.modes[0], open_project(PROJECT)) as server:
        rows = json.loads(node.run("node", SCRIPT, server.url, PROJECT, "20" if options.is_quick else "500"))
    title = f"The TypeScript client under Node{', a quick run' if options.is_quick else ''}"
    print_table(title, ("Figure", "The client", "Without it"), rows)


if __name__ == "__main__":
    main()
