"""An SMTP server on loopback, which keeps the mail that it is sent."""

import asyncio
import email
import email.policy
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from aiosmtpd.smtp import SMTP, Envelope, Session

from tools.databases import HOST


class Mailbox:
    def __init__(self) -> None:
        self.url = ""
        # The text of each mail in the order of arrival, by recipient. One may come twice.
        self.mails: defaultdict[str, list[str]] = defaultdict(list)

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        message = email.message_from_bytes(envelope.original_content or b"", policy=email.policy.default)
        for recipient in envelope.rcpt_tos:
            self.mails[recipient].append(message.get_content())
        return "250 OK"


@asynccontextmanager
async def open_mailbox() -> AsyncIterator[Mailbox]:
    mailbox = Mailbox()
    server = await asyncio.get_running_loop().create_server(lambda: SMTP(mailbox, hostname="torture.test"), HOST, 0)
    with closing(server):
        mailbox.url = f"smtp://{HOST}:{server.sockets[0].getsockname()[1]}"
        yield mailbox
