"""Checks a template's `accounts`."""

import re

from rbs_core.config.errors import Place, suggestion
from rbs_core.config.template import CodeMail, Template
from rbs_core.model.errors import BadRequest
from rbs_core.model.mail_addresses import mail_address_error
from rbs_core.model.path import parse_path, split_names
from rbs_core.project.members import placed
from rbs_core.project.providers import check_redirect_urls

USER_ID_PLACEHOLDER = "{userId}"
CODE_PLACEHOLDER = "{code}"
# In a path of deleteWithAccount, once the user's id is filled in.
ANY_NAME = re.compile(r"\{[\w-]+\}")

_DOMAIN = re.compile(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")


def check_accounts(template: Template, place: Place) -> None:
    """Reports settings that name an unknown role, contradict each other, or could not do what they say."""
    accounts = template.accounts
    if accounts is None:
        return
    roles = [role.role_name for role in template.roles]
    for name, at in placed(accounts.role_names, place.at("roleNames")):
        if name not in roles:
            at.error(f'the role "{name}" is defined nowhere{suggestion(name, roles)}')
    if accounts.email_domains and accounts.usernames:
        place.at("emailDomains").error("cannot stand beside usernames: true, with which anyone signs up with no email")
    for domain, at in placed(accounts.email_domains, place.at("emailDomains")):
        if not _DOMAIN.fullmatch(domain):
            at.error("must be a whole domain in ASCII, such as shop.example, with no @ and no *")
    if accounts.usernames and not accounts.sign_up:
        place.at("usernames").warn("opens SIGN_UP only together with signUp: true")
    check_redirect_urls(accounts.redirect_urls, place.at("redirectUrls"))
    _check_mail(accounts.mail, place.at("mail"))
    for path, at in placed(accounts.delete_with_account, place.at("deleteWithAccount")):
        _check_deleted_path(path, at)


def _check_mail(mail: CodeMail, place: Place) -> None:
    if mail.sender and (error := mail_address_error(mail.sender)):
        place.at("from").error(error)
    if not mail.subject.isprintable():
        place.at("subject").error("must be one line")
    if CODE_PLACEHOLDER not in mail.text:
        place.at("text").error(f"must hold {CODE_PLACEHOLDER}, which stands for the code")


def _check_deleted_path(path: str, place: Place) -> None:
    if USER_ID_PLACEHOLDER not in path:
        place.error(
            f"must hold {USER_ID_PLACEHOLDER}, as in /users/{USER_ID_PLACEHOLDER}, or every deletion would take it"
        )
        return
    names = split_names(path.replace(USER_ID_PLACEHOLDER, "ada"))
    last_own = max(index for index, name in enumerate(split_names(path)) if USER_ID_PLACEHOLDER in name)
    example = [
        "any" if index % 2 and index < last_own and ANY_NAME.fullmatch(name) else name
        for index, name in enumerate(names)
    ]
    try:
        parse_path("/" + "/".join(example), "the path")
    except BadRequest as error:
        place.error(f"{error}; only {USER_ID_PLACEHOLDER} is filled in, and before it {{x}} may name any document")
    if "*" in path:
        place.warn("has a *, which in a path matches only itself; all beneath the path is deleted anyway")
