"""The program that a server starts to make one backup."""

from rbs_core.app import FEATURES
from rbs_core.backup.child_process import run_as_child

if __name__ == "__main__":
    run_as_child(FEATURES)
