"""The rule that a logout and the withdrawal of a role share."""

from collections.abc import Iterator
from math import inf

from torture.history import Logout

# Another process than the one that took it may go on accepting for so long.
OTHERS_SECONDS = 1.0


def objections_to(logout: Logout, what: str) -> Iterator[str]:
    refusals = [use for use in logout.uses if not use.is_accepted]
    if any(use.ended < logout.began for use in refusals):
        yield f"{what} of {logout.user_id} was refused before it was revoked"
    # A refusal shows that the revocation was stored, even if it was never acknowledged.
    known_at = {logout.process: logout.ended}
    for use in refusals:
        known_at[use.process] = min(known_at.get(use.process, inf), use.ended)
    for use in logout.uses:
        dead_at = min(known_at.get(use.process, inf), min(known_at.values()) + OTHERS_SECONDS)
        if use.is_accepted and use.began > dead_at:
            yield f"{use.process} accepted {what} of {logout.user_id} {use.began - dead_at:.2f} s too late"
