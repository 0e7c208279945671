"""Sends mail. A mail waits on the event queue, encrypted, and is retried until it expires."""

import asyncio
import secrets
import socket
import ssl
import sys
from datetime import UTC, datetime
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from urllib.parse import urlsplit

import aiosmtplib
import msgspec
from msgspec import Struct

from rbs_core.gateway.core import Core
from rbs_core.gateway.jobs import JobFailed, JobHandler
from rbs_core.model import clock
from rbs_core.model.errors import NeedsOperator
from rbs_core.model.mail_addresses import parse_sender
from rbs_core.model.settings import Settings
from rbs_core.model.smtp_server import SmtpServer
from rbs_core.project.project import Project
from rbs_core.services.events.queues import EventQueues
from rbs_core.storage.transaction import Transaction

ATTEMPT_SECONDS = 30

# Not every mail server takes 8-bit text.
_POLICY = SMTP.clone(cte_type="7bit")


class Mail(Struct, frozen=True):
    """One plain-text mail to one address."""

    # It stays the same through retries, so that a reader's mailbox can drop a duplicate.
    id: str
    written_at: int
    sender: str
    to: str
    subject: str
    text: str


class Mailer:
    """Queues mail, and hands it to the server of RBS_SMTP_URL or prints it."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._server = core.settings.smtp_server
        self._tls_context: ssl.SSLContext | None = None

    @property
    def is_available(self) -> bool:
        """Whether this process can send or print mail."""
        return self._server is not None or self._core.settings.prints_mail

    def check_available(self) -> None:
        """Refuses a call that needs a mail, if there is nowhere to send it."""
        if not self.is_available:
            raise NeedsOperator("this server cannot send mail, as RBS_SMTP_URL is not set")

    def send(
        self, transaction: Transaction, project: Project, *, to: str, subject: str, text: str, expires_at: int
    ) -> None:
        """Queues a mail, which goes out once the transaction has committed. `to` is a checked, plain address."""
        sender = _sender_of(project, self._core.settings)
        mail = Mail(secrets.token_hex(16), transaction.now, sender, to, subject, text)
        self._core.get(EventQueues).add_job(transaction, SEND_MAIL, msgspec.msgpack.encode(mail), expires_at)

    async def deliver(self, mail: Mail) -> None:
        """Makes one attempt. Raises JobFailed."""
        if self._server:
            await self._submit(self._server, mail)
        elif self._core.settings.prints_mail:
            await asyncio.to_thread(_print, mail)
        else:
            raise JobFailed("RBS_SMTP_URL is not set.")

    async def _submit(self, server: SmtpServer, mail: Mail) -> None:
        if self._tls_context is None and server.security != "none":
            # Reading the trusted certificates is slow.
            self._tls_context = await asyncio.to_thread(ssl.create_default_context)
        try:
            async with asyncio.timeout(ATTEMPT_SECONDS):
                await aiosmtplib.send(
                    _message_of(mail),
                    recipients=[mail.to],
                    hostname=server.host,
                    port=server.port,
                    username=server.username or None,
                    password=server.password or None,
                    use_tls=server.security == "tls",
                    start_tls=None if server.security == "starttls if offered" else server.security == "starttls",
                    tls_context=self._tls_context,
                    # The default asks the DNS for this machine's full name at each connection.
                    local_hostname=socket.gethostname(),
                )
        except (aiosmtplib.SMTPException, OSError) as error:
            raise JobFailed(f"The server of RBS_SMTP_URL {_describe(error)}.") from None


async def _send_mail(core: Core, payload: bytes) -> None:
    await core.get(Mailer).deliver(msgspec.msgpack.decode(payload, type=Mail))


SEND_MAIL = JobHandler("mail", _send_mail, is_secret=True)


def _sender_of(project: Project, settings: Settings) -> str:
    """The template's `mail.from`, or else the likeliest address that the mail server lets this one send from."""
    candidates = (
        project.template.accounts.mail.sender if project.template.accounts else "",
        settings.smtp_server.username if settings.smtp_server else "",
        f"no-reply@{urlsplit(settings.public_url).hostname}",
    )
    return next(filter(parse_sender, candidates), "no-reply@localhost")


def _message_of(mail: Mail) -> EmailMessage:
    sender = parse_sender(mail.sender)
    assert sender is not None, "the template's sender is checked when it is loaded"
    username, _, domain = mail.to.rpartition("@")
    message = EmailMessage(_POLICY)
    message["From"] = sender
    # Given in parts, so that nothing in the address is parsed as a header's syntax.
    message["To"] = Address(username=username, domain=domain)
    message["Subject"] = " ".join(mail.subject.split())
    message["Date"] = datetime.fromtimestamp(mail.written_at // clock.SECOND, UTC)
    message["Message-ID"] = f"<{mail.id}@{sender.domain}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(mail.text)
    return message


def _describe(error: Exception) -> str:
    """Leaves out the text of a mail server's answers, which may quote the address or the mail."""
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        return f"refused the recipient with {error.recipients[0].code}"
    if isinstance(error, aiosmtplib.SMTPAuthenticationError):
        return f"refused the user and password with {error.code}"
    if isinstance(error, aiosmtplib.SMTPSenderRefused):
        return f"refused the sender with {error.code}"
    if isinstance(error, aiosmtplib.SMTPResponseException):
        return f"answered {error.code}"
    if isinstance(error, TimeoutError):
        return f"took over {ATTEMPT_SECONDS} seconds"
    return f"cannot be used: {str(error).rstrip('.')}"


def _print(mail: Mail) -> None:
    """On standard error, as the log must hold no code."""
    headers = f"To: {mail.to}\nSubject: {mail.subject}"
    sys.stderr.write(
        f"--- Mail, printed as RBS_SMTP_URL is not set ---\n{headers}\n\n{mail.text}\n--- End of mail ---\n"
    )
    sys.stderr.flush()
