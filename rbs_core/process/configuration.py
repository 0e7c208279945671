"""Loads the configuration folder for a command, and tells the operator what is wrong with it."""

import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rbs_core.admin.rule_tests import failed_rule_tests
from rbs_core.config.folder import Folder, read_folder
from rbs_core.model.errors import CannotStart, InvalidConfiguration
from rbs_core.process.environment import with_dotenv
from rbs_core.project.compiler import compile_folder
from rbs_core.project.project import Configuration

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loader:
    """Reads and compiles one folder, at the start and at each reload."""

    path: Path
    # The environment before .env, which is read again at each load.
    inherited: Mapping[str, str] = field(repr=False)

    def load(self) -> tuple[Folder, Configuration]:
        """A configuration that is fit to be served: it has no errors, and its ruleTests pass. Raises CannotStart."""
        folder, configuration = self.load_untested()
        failures = [failure for project in configuration.projects.values() for failure in failed_rule_tests(project)]
        faults = ["\n    ".join([str(finding), *explanation]) for finding, explanation in failures]
        for fault in faults:
            tell(f"error: {fault}")
        if faults:
            summary = f"{len(faults)} of {count_rule_tests(configuration)} rule tests failed in {self.path}."
            raise InvalidConfiguration(summary, faults)
        return folder, configuration

    def load_untested(self) -> tuple[Folder, Configuration]:
        """As `load`, without running the ruleTests."""
        # Every command imports this module, and most need no feature.
        from rbs_core.app import FEATURES

        folder = read_folder(self.path, with_dotenv(self.inherited))
        configuration, report = compile_folder(folder, FEATURES.names)
        for warning in report.warnings:
            tell(f"warning: {warning}")
        for error in report.errors:
            tell(f"error: {error}")
        if configuration is None:
            count = len(report.errors)
            summary = f"Found {count} config {'error' if count == 1 else 'errors'} in {self.path}."
            raise InvalidConfiguration(summary, [str(error) for error in report.errors])
        return folder, configuration


def count_rule_tests(configuration: Configuration) -> int:
    """The number of ruleTests in all projects."""
    return sum(len(project.rule_tests) for project in configuration.projects.values())


def tell(message: str) -> None:
    """Prints a line for the person at the terminal. Standard output is kept for the log."""
    print(message, file=sys.stderr, flush=True)


def log_failed_reload(error: Exception) -> None:
    """Logs why a reload changed nothing."""
    logger.error("Kept the old configuration: %s", error, exc_info=not isinstance(error, CannotStart))
