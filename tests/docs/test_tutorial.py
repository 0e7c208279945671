"""The tutorial's steps, taken from its page and run in order, with the app in Chromium and a real nginx.

Only the ports and the system's folders are changed. The `sudo` lines, which set up a user and systemd, are not run.
"""

import grp
import os
import pwd
import re
import shlex
import shutil
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
from playwright.sync_api import expect, sync_playwright

from tests.support.command import CHECKOUT, Command
from tests.support.mail import Mailbox
from tests.support.waiting import eventually
from tools.browser import launch_chromium
from tools.programs import find_program

PATIENCE = {"timeout": 20_000}
NGINX_MAIN = """
user {user} {group}; daemon off; master_process off; pid {root}/nginx.pid; events {{}}
http {{ access_log off; {temporary_paths} include {root}/etc/nginx/conf.d/*.conf; }}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Tutorial:
    """Gives the page's blocks one after the other, and does what each says."""

    def __init__(self, root, stack, mailbox):
        self.root, self.folder, self._stack = root, root, stack
        self.core_port, self.page_port, self.tls_port = free_port(), free_port(), free_port()
        self._changes = {
            "/opt/rbs-core/bin/": "",
            "smtps://user:password@smtp.example.com": mailbox.url,
            "127.0.0.1:8000": f"127.0.0.1:{self.core_port}",
            "8080": str(self.page_port),
            "listen 443": f"listen 127.0.0.1:{self.tls_port}",
            **{name: f"{root}{name}" for name in ("/srv/", "/var/", "/etc/")},
        }
        text = self.adapted((CHECKOUT / "docs/tutorial.md").read_text())
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        self.blocks = [(language, code) for language, code in blocks if not code.startswith("sudo ")]

    def adapted(self, text):
        return re.sub("|".join(map(re.escape, self._changes)), lambda found: self._changes[found[0]], text)

    def next(self, language):
        found, code = self.blocks.pop(0)
        assert found == language
        return code

    def write(self, language):
        """Saves a block as the file that its first line names."""
        code = self.next(language)
        self.save(self.folder / code.split()[1], code)
        return code

    def save(self, file, text):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def edit(self, name):
        lines = self.next("diff").splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
        text = (self.folder / name).read_text()
        assert text.count(old) == 1
        (self.folder / name).write_text(text.replace(old, new))

    def _shell(self, script):
        env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "RBS_PORT": self.core_port}
        command = Command("-ec", script, cwd=self.folder, env=env, program=("sh",))
        self._stack.callback(command.kill)
        return command

    def run(self, script):
        done = self._shell(script).finish()
        assert done.status == 0, done.stderr
        return done

    def start(self, line, port):
        command = self._shell(f"exec {line}")
        eventually(lambda: is_listening(port))
        return command

    def start_nginx(self):
        self.save(
            self.root / "etc/nginx/conf.d/rbs-core.conf",
            self.adapted((CHECKOUT / "docs/operations/nginx.conf").read_text()),
        )
        certificate = trustme.CA().issue_cert("*.example.com")
        self.save(self.root / "etc/ssl/rbs-core/fullchain.pem", certificate.cert_chain_pems[0].bytes().decode())
        self.save(self.root / "etc/ssl/rbs-core/privkey.pem", certificate.private_key_pem.bytes().decode())
        (self.root / "var/log/nginx").mkdir(parents=True)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = " ".join(f"{kind}_temp_path {self.root}/{kind};" for kind in kinds)
        owner = {"user": pwd.getpwuid(os.getuid()).pw_name, "group": grp.getgrgid(os.getgid()).gr_name}
        self.save(self.root / "nginx.conf", NGINX_MAIN.format(root=self.root, temporary_paths=paths, **owner))
        line = [str(find_program("nginx")), "-e", "stderr", "-c", str(self.root / "nginx.conf")]
        self.start(shlex.join(line), self.tls_port)


@pytest.fixture
def mailbox():
    with Mailbox() as running:
        yield running


@pytest.fixture
def tutorial(tmp_path, mailbox):
    # An install runs an event loop, which cannot start beside Playwright's.
    find_program("nginx")
    with ExitStack() as stack:
        yield Tutorial(tmp_path, stack, mailbox)


@pytest.fixture
def visit(tutorial):
    """Opens a page in a browser of its own. The test fails if a page throws."""
    errors = []
    rules = f"--host-resolver-rules=MAP *.example.com 127.0.0.1:{tutorial.tls_port}"
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright, "--no-proxy-server", "--ignore-certificate-errors", rules)

        def visit(url):
            page = browser.new_page()
            page.on("pageerror", errors.append)
            page.goto(url)
            return page

        yield visit
    assert errors == []


def sign_in(page, email, code_for):
    page.get_by_label("Email").fill(email)
    page.get_by_role("button", name="Mail me a code").click()
    page.get_by_label("Code").fill(code_for(email))
    page.get_by_role("button", name="Sign in").click()
    return page


def add(page, text):
    page.get_by_label("New task").fill(text)
    page.keyboard.press("Enter")


def expect_tasks(page, *texts):
    expect(page.locator("li span")).to_have_text(list(texts), **PATIENCE)


def test_the_tutorial_leads_from_an_empty_folder_to_a_deployed_app(tutorial, visit, mailbox):
    tutorial.run(tutorial.next("sh"))
    tutorial.folder /= "tasks"
    tutorial.write("yaml")
    typed, printed = tutorial.next("console").split("\n", 1)
    checked = tutorial.run(typed.removeprefix("$ "))
    assert (checked.stdout, checked.stderr) == (printed, "")
    tutorial.write("html")

    develop(tutorial, visit)
    deploy(tutorial, visit, mailbox)

    assert tutorial.blocks == []


def develop(tutorial, visit):
    dev_line = tutorial.next("sh")
    dev = tutorial.start(dev_line, tutorial.core_port)
    pages = tutorial.start(tutorial.next("sh"), tutorial.page_port)

    def printed_code(email):
        return eventually(lambda: re.search(rf"{email}.*?code is (\d{{8}})", dev.stdout + dev.stderr, re.DOTALL))[1]

    url = f"http://127.0.0.1:{tutorial.page_port}/"
    ada, bob = (sign_in(visit(url), email, printed_code) for email in ("ada@a.test", "bob@b.test"))
    add(ada, "<b>Buy milk")
    expect_tasks(bob, "<b>Buy milk")
    expect(bob.get_by_role("button", name="Delete")).to_be_hidden()
    bob.get_by_role("checkbox").click()
    expect(ada.get_by_role("checkbox")).to_be_checked(**PATIENCE)

    tutorial.edit("public/index.html")
    tutorial.write("js")
    ada.reload()
    expect_tasks(ada, "<b>Buy milk")
    ada.evaluate("navigator.serviceWorker.ready.then(() => {})")
    dev.stop()
    pages.kill()
    add(ada, "Call Bob")
    expect(ada.get_by_role("status")).to_have_text("Offline. Changes that wait: 1", **PATIENCE)
    ada.reload()
    expect_tasks(ada, "Call Bob", "<b>Buy milk")

    dev = tutorial.start(dev_line, tutorial.core_port)
    expect_tasks(bob, "Call Bob", "<b>Buy milk")
    ada.get_by_role("button", name="Delete").last.click()
    expect_tasks(bob, "Call Bob")
    ada.get_by_role("button", name="Sign out").click()
    expect_tasks(ada)
    for page in (ada, bob):
        page.close()
    dev.stop()


def deploy(tutorial, visit, mailbox):
    tutorial.edit("manifests/project.yaml")
    for name in ("manifests", "public"):
        shutil.copytree(tutorial.folder / name, tutorial.root / "srv/tasks" / name)
    tutorial.run(tutorial.next("sh"))
    unit = dict(re.findall(r"^(\w+)=(.*)$", tutorial.next("ini"), re.MULTILINE))
    tutorial.folder = Path(unit["WorkingDirectory"])
    tutorial.start(unit["ExecStart"], tutorial.core_port)
    tutorial.write("nginx")
    tutorial.start_nginx()

    page = sign_in(visit("https://app.example.com/"), "ada@example.com", mailbox.code_for)
    add(page, "Celebrate")
    expect(page.locator("li:not(.pending) span")).to_have_text(["Celebrate"], **PATIENCE)

    assert mailbox.all_for("ada@example.com")[0]["From"] == "Tasks <tasks@example.com>"
    assert "1 document" in tutorial.run(tutorial.next("sh")).stderr
