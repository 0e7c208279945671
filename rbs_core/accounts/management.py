"""The actions with which the admin and delegated services make, change and delete accounts."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from rbs_core.accounts.actions import BUSY_HASHING, account_action
from rbs_core.accounts.deletion import delete_account_in
from rbs_core.accounts.directory import check_is_manager, check_may_manage
from rbs_core.accounts.fields import (
    NewPassword,
    ShortText,
    check_not_providers,
    is_in_domains,
    new_user_id,
    parse_email,
    parse_new_password,
    parse_user_id,
    parse_username,
)
from rbs_core.accounts.password_hashes import parse_hash
from rbs_core.accounts.passwords import COSTLIEST_HASHES, Passwords, note_imported_hash
from rbs_core.accounts.records import Account, AccountInfo, Password, info_of
from rbs_core.accounts.second_factor import remove_second_factor
from rbs_core.accounts.weak_passwords import check_not_weak
from rbs_core.accounts.writes import AccountWrite
from rbs_core.auth.actions import UserId, check_claims_size, check_may_delegate
from rbs_core.gateway.actions import Payload
from rbs_core.gateway.core import Core
from rbs_core.gateway.permissions import Needs
from rbs_core.gateway.plans import Commit
from rbs_core.model.errors import BadRequest, Conflict, PermissionDenied
from rbs_core.project.call import Call
from rbs_core.storage.transaction import Transaction

_MAY_NOT_MANAGE = (
    PermissionDenied,
    "The caller is a user, or a service that is not in delegatedBy of every role that the account has or gets.",
)


class PutAccount(Payload):
    """The account, and what to set in it. A field that is left out stays as it is."""

    user_id: (
        Annotated[UserId, Meta(description="The user's id. Leave it out to make an account with a new one.")]
        | UnsetType
    ) = UNSET
    email: (
        Annotated[ShortText | None, Meta(description="The email, which needs no code here. null removes it.")]
        | UnsetType
    ) = UNSET
    username: Annotated[ShortText | None, Meta(description="The username. null removes it.")] | UnsetType = UNSET
    role_names: (
        Annotated[
            list[str],
            Meta(min_length=1, max_length=100, description="The roles. A new account has the template's by default."),
        ]
        | UnsetType
    ) = UNSET
    claims: (
        Annotated[
            dict[str, Any],
            Meta(description="Replaces the claims, up to 16 KiB. Tokens leave out those named email and username."),
        ]
        | UnsetType
    ) = UNSET
    disabled: Annotated[bool, Meta(description="true ends the logins, and closes every way in.")] | UnsetType = UNSET
    new_password: NewPassword | UnsetType = UNSET
    password_hash: (
        Annotated[ShortText, Meta(description="Another system's bcrypt or Argon2 hash, in place of newPassword.")]
        | UnsetType
    ) = UNSET
    remove_otp: Annotated[bool, Meta(description="Removes the second factor and its recovery codes.")] = False


class AccountEdit:
    """A PUT_ACCOUNT whose payload has been checked. `prepare_edit` makes one."""

    def __init__(self, core: Core, call: Call, payload: PutAccount) -> None:
        self._call = call
        self._payload = payload
        self._fields = _fields_of(call, payload)
        self.password: Password | None = None
        self.user_id = new_user_id() if payload.user_id is UNSET else parse_user_id(payload.user_id)
        self.names = [self._fields.get("email"), self._fields.get("username")]
        self.write = AccountWrite(core, call.project, self.user_id, self.names)
        self.keys = [*self.write.keys, COSTLIEST_HASHES.key(call.project.id)]

    def apply(self, transaction: Transaction) -> Account:
        """Makes or changes the account, in a transaction that has loaded `keys`."""
        old = self.write.get(transaction)
        account = replace(old or self.write.blank(transaction), **self._fields)
        if self.password and not (account.password and account.password.hash == self.password.hash):
            account = replace(account, password=self.password)
        if self._payload.remove_otp:
            account = replace(account, has_otp=False)
        self._check(old, account)
        self.write.put(transaction, account, may_have_logins=self._payload.user_id is not UNSET)
        if self._payload.remove_otp:
            remove_second_factor(transaction, account.project_id, account.user_id)
        if self.password and self.password.is_imported:
            note_imported_hash(transaction, account.project_id, parse_hash(self.password.hash))
        if old and (old.password != account.password or old.email != account.email):
            self.write.end_logins(transaction)
        return account

    def _check(self, old: Account | None, account: Account) -> None:
        project = self._call.project
        if old:
            check_may_manage(self._call, old)
        check_may_manage(self._call, account)
        if self.password or self._fields.get("email") or self._fields.get("username"):
            check_not_providers(project, account)
        if account.email and account.email != (old and old.email) and not is_in_domains(project, account.email):
            raise BadRequest("the email's domain is not in the emailDomains of the template's accounts")


async def prepare_edit(core: Core, call: Call, payload: PutAccount) -> AccountEdit:
    """Checks all that needs no stored account, and hashes a new password."""
    check_is_manager(call)
    edit = AccountEdit(core, call, payload)
    if payload.password_hash is not UNSET:
        if payload.new_password is not UNSET:
            raise BadRequest("give either newPassword or passwordHash")
        parse_hash(payload.password_hash)
        edit.password = Password.new(payload.password_hash, is_imported=True)
    elif payload.new_password is not UNSET:
        password = parse_new_password(payload.new_password)
        check_not_weak(call.project, password, edit.names)
        edit.password = Password.new(await core.get(Passwords).hash(password))
    return edit


@account_action(
    "PUT_ACCOUNT",
    Needs.PERMISSION,
    [
        (BadRequest, "A field is malformed, a role is unknown, or the email is outside emailDomains."),
        (BadRequest, "An identity provider's account is given an email, a username or a password."),
        _MAY_NOT_MANAGE,
        (Conflict, "Another account has the email or the username, or the id's documents are still being deleted."),
        BUSY_HASHING,
    ],
)
async def put_account(core: Core, call: Call, payload: PutAccount) -> Commit[AccountInfo]:
    """Changes an account, or makes it if there is none, and answers it.

    New roles, claims and names bind the user's logins within a second. A new password or email ends them.
    """
    edit = await prepare_edit(core, call, payload)
    return Commit(edit.keys, lambda transaction: info_of(edit.apply(transaction)))


class DeleteAccount(Payload):
    """The account to delete."""

    user_id: Annotated[UserId, Meta(description="The user's id.")]


@account_action("DELETE_ACCOUNT", Needs.PERMISSION, [_MAY_NOT_MANAGE], is_essential=True)
async def delete_account(core: Core, call: Call, payload: DeleteAccount) -> Commit[None]:
    """Deletes an account and ends its logins. The documents of deleteWithAccount go soon after.

    It also succeeds if there is no such account, and then does nothing.
    """
    check_is_manager(call)
    write = AccountWrite(core, call.project, payload.user_id)

    def decide(transaction: Transaction) -> None:
        if account := write.get(transaction):
            check_may_manage(call, account)
            delete_account_in(core, transaction, write, account)

    return Commit(write.keys, decide)


def _fields_of(call: Call, payload: PutAccount) -> dict[str, Any]:
    """The fields of the Account that the payload sets, but for its password."""
    fields: dict[str, Any] = {}
    if payload.email is not UNSET:
        fields["email"] = None if payload.email is None else parse_email(payload.email)
    if payload.username is not UNSET:
        fields["username"] = None if payload.username is None else parse_username(payload.username)
    if payload.role_names is not UNSET:
        for role_name in payload.role_names:
            check_may_delegate(call, role_name)
        fields["role_names"] = tuple(dict.fromkeys(payload.role_names))
    if payload.claims is not UNSET:
        check_claims_size(payload.claims)
        fields["claims_json"] = msgspec.json.encode(payload.claims)
    if payload.disabled is not UNSET:
        fields["disabled"] = payload.disabled
    return fields
