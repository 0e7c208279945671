"""`python -m torture.server CLOCK SABOTAGES serve ...` is rbs-core with a clock that can jump."""

import sys
from pathlib import Path

from rbs_core.cli import main
from rbs_core.model.settings import Overrides
from torture.clocks import follow
from torture.settings import LIMITS

if __name__ == "__main__":
    clock, sabotages = sys.argv.pop(1), sys.argv.pop(1)
    follow(Path(clock))
    if sabotages:
        from torture.sabotage import sabotage

        for name in sabotages.split(","):
            sabotage(name)
    main(Overrides(limits=LIMITS))
