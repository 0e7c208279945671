"""The actions with which a user sees, changes and deletes their own account."""

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from rbs_core.accounts.actions import BUSY_HASHING, NO_ACCOUNT, NOT_RECENT, account_action
from rbs_core.accounts.codes import MailedCode
from rbs_core.accounts.deletion import delete_account_in
from rbs_core.accounts.fields import (
    Code,
    Email,
    NewPassword,
    Username,
    check_not_providers,
    is_in_domains,
    parse_email,
    parse_new_password,
    parse_username,
)
from rbs_core.accounts.logins import own_account, own_account_in
from rbs_core.accounts.mail import Mailer
from rbs_core.accounts.passwords import Passwords
from rbs_core.accounts.records import Account, AccountInfo, Password, info_of
from rbs_core.accounts.weak_passwords import check_not_weak
from rbs_core.accounts.writes import AccountWrite
from rbs_core.gateway.actions import Payload
from rbs_core.gateway.core import Core
from rbs_core.gateway.permissions import Needs
from rbs_core.gateway.plans import Commit
from rbs_core.model import clock
from rbs_core.model.errors import BadRequest, Conflict, PermissionDenied, WrongCredentials
from rbs_core.project.call import Call
from rbs_core.storage.transaction import Transaction

_NOTICE_SUBJECT = "Your account's email address was changed"
_NOTICE_TEXT = (
    "The account that used this address has been moved to another one. "
    "If you did not do that, contact the people who run the app at once."
)


class MyAccount(Payload):
    """It has no fields."""


@account_action("MY_ACCOUNT", Needs.TOKEN, [NO_ACCOUNT])
async def my_account(core: Core, call: Call, payload: MyAccount) -> AccountInfo:
    """Answers the caller's account."""
    return info_of(await own_account(core, call, needs_recent_login=False))


class UpdateMyAccount(Payload):
    """What to change. A new email needs the code that SEND_CODE mailed to it."""

    new_password: NewPassword | UnsetType = UNSET
    username: Username | UnsetType = UNSET
    email: Email | UnsetType = UNSET
    code: Code | UnsetType = UNSET


@account_action(
    "UPDATE_MY_ACCOUNT",
    Needs.TOKEN,
    [
        (BadRequest, "A field is malformed, a new email has no code, or the account is an identity provider's."),
        (WrongCredentials, "The code is wrong."),
        (PermissionDenied, "The new email is outside emailDomains."),
        NOT_RECENT,
        NO_ACCOUNT,
        (Conflict, "Another account has the email or the username."),
        BUSY_HASHING,
    ],
)
async def update_my_account(core: Core, call: Call, payload: UpdateMyAccount) -> Commit[AccountInfo]:
    """Changes the caller's password, username or email, and answers the account.

    A new password or email ends the user's other logins. The old address is told of a new one.
    """
    password = None if payload.new_password is UNSET else parse_new_password(payload.new_password)
    username = None if payload.username is UNSET else parse_username(payload.username)
    email = None if payload.email is UNSET else parse_email(payload.email)
    if payload.code is not UNSET and not email:
        raise BadRequest("code goes with the new email that it was mailed to")
    found = await own_account(core, call)
    if password or username or email:
        check_not_providers(call.project, found)
    if password:
        check_not_weak(call.project, password, [email, username, *found.names])
    new_email = email if email != found.email else None
    code = await _checked_code(core, call, new_email, payload.code) if new_email else None
    password_hash = await core.get(Passwords).hash(password) if password else None
    write = AccountWrite(core, call.project, found.user_id, [new_email, username])

    def decide(transaction: Transaction) -> AccountInfo:
        old = own_account_in(core, call, write, transaction)
        account = replace(
            old,
            email=new_email or old.email,
            username=username or old.username,
            password=Password.new(password_hash) if password_hash else old.password,
        )
        if code:
            code.spend(transaction)
            _tell_old_address(core, call, old, transaction)
        write.put(transaction, account)
        if code or password_hash:
            write.end_logins(transaction, spared_login_id=call.caller.login_id)
        return info_of(account)

    return Commit([*write.keys, code.key] if code else write.keys, decide)


class DeleteMyAccount(Payload):
    """It has no fields."""


@account_action("DELETE_MY_ACCOUNT", Needs.TOKEN, [NOT_RECENT, NO_ACCOUNT], is_essential=True)
async def delete_my_account(core: Core, call: Call, payload: DeleteMyAccount) -> Commit[None]:
    """Deletes the caller's account and ends its logins. The documents of deleteWithAccount go soon after."""
    write = AccountWrite(core, call.project, (await own_account(core, call)).user_id)

    def decide(transaction: Transaction) -> None:
        delete_account_in(core, transaction, write, own_account_in(core, call, write, transaction))

    return Commit(write.keys, decide)


async def _checked_code(core: Core, call: Call, email: str, digits: str | UnsetType) -> MailedCode:
    if digits is UNSET:
        raise BadRequest("a new email needs the code that SEND_CODE mailed to it")
    if not is_in_domains(call.project, email):
        raise PermissionDenied("the email's domain is not one that this project's accounts may have")
    code = MailedCode(core, call.project.id, email, digits)
    await code.check()
    return code


def _tell_old_address(core: Core, call: Call, old: Account, transaction: Transaction) -> None:
    if old.email:
        core.get(Mailer).send(
            transaction,
            call.project,
            to=old.email,
            subject=_NOTICE_SUBJECT,
            text=_NOTICE_TEXT,
            expires_at=transaction.now + clock.DAY,
        )
