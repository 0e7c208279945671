"""What every process is given, beside its project."""

from rbs_core.accounts.tries import TryLimits
from rbs_core.documents.queries.builder import IndexLimits
from rbs_core.files.limits import FileLimits
from rbs_core.model.clock import SECOND

BACKUPS_TO_KEEP = 3

# Environment variables. The history is short, so that it is trimmed and its files are removed during the faults.
SETTINGS = {"RBS_BACKUP_KEEP": str(BACKUPS_TO_KEEP), "RBS_HISTORY_SECONDS": "2"}
# Dataclasses of limits, each of which takes the place of its class's defaults.
LIMITS: tuple[object, ...] = (
    # All calls come from one address.
    TryLimits(source_codes_in_an_hour=10**9, source_sign_ups_in_an_hour=10**9),
    # What a killed upload has left must go before the run ends.
    FileLimits(upload_lease=5 * SECOND),
    # A build takes many steps, so that faults come between them.
    IndexLimits(rows_in_a_step=10),
)
