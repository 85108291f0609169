"""A trace holds no password, token or key from the command line."""

import shlex
import signal

import pytest

from harness import WORKLOADS, needs

HABITS = WORKLOADS / "host_habits"
SECRET = "hunter2Xq7"
TOKEN = "hf_" + "aB3" * 11

# Each @ is the secret, and is to become the mask.
MASKED = [
    ["--password", "@"],
    ["--password=@"],
    ["-passwd", "@"],
    ["--api-key", "@", "--size", "64"],
    ["--apiKey=@"],
    ["--hf_token", "@"],
    ["--key", "@"],
    ["--db-pass", "@"],
    ["--aws-secret-access-key", "@"],
    ["PGPASSWORD=@"],
    ["WANDB_API_KEY=@"],
    ["+logger.client_secret=@"],
    ["--set", "hub.token=@"],
    ["--env=HF_TOKEN=@"],
    ["postgres://ann:@%40db/results"],
    ["https://host/data?rows=5&access_token=@&page=2"],
    ["Server=db;Password=@;Port=1"],
    ['{"user": "ann", "password": "@", "size": 3}'],
    ["-H", "Authorization: @"],
    ["--user", "ann:@"],
    ["-c", "login --token @ && train --lr 3"],
    ["-c", "export TOKEN='@'; train"],
    ["-c", "client(api_key = '@')"],
]
KEPT = [
    ["--max-tokens", "128", "--tokenizer", "gpt2", "--pad-token", "<pad>"],
    ["--token-file", "/etc/token", "--password-file=secret.txt"],
    ["--pass", "2", "--key", "7", "--sort-key", "name", "--keyframes", "often"],
    ["--use-auth-token", "--steps", "3", "--no-auth", "input"],
    ["https://ann@host:8080/a@b", "key", "value", "passwords.txt", "token"],
    ["sk-learn-baseline-with-a-long-name", "--monkey", "business", "--user", "ann"],
]

pytestmark = needs("nvtx")


@pytest.fixture
def shell(shell):
    shell.env["HOME"] = str(shell.dir / "home")
    shell.env.pop("XDG_STATE_HOME", None)
    return shell


def run_with(shell, *arguments, env=None):
    """Returns the stored arguments and their hash."""
    trace = f"run{len(list(shell.dir.glob('run*')))}"
    env = {**shell.preloaded(trace), **(env or {})}
    shell.execute(HABITS, "exits", "name", *arguments, env=env, status=7)
    ((command, digest),) = shell.sql("SELECT command, arguments_hash FROM process", trace)
    return shlex.split(command)[3:], digest


@pytest.mark.parametrize("words", MASKED)
def test_secrets_are_masked(shell, words):
    given, wanted = (
        [word.replace("@", value).replace("%40", "@") for word in words]
        for value in (SECRET, "***")
    )
    assert run_with(shell, *given)[0] == wanted


def test_a_token_is_known_by_its_look(shell):
    stored, _ = run_with(shell, TOKEN, f"https://{'0f' * 20}@host/x", "PASSWORD=a b&c;d")
    assert stored == ["***", "https://***@host/x", "PASSWORD=***"]


def test_other_arguments_are_kept_and_no_key_is_made(shell):
    for words in KEPT:
        assert run_with(shell, *words)[0] == words
    assert not (shell.dir / "home").exists()


def test_not_even_the_spool_holds_one(shell):
    command = (HABITS, "dies", int(signal.SIGKILL), "--password", SECRET)
    shell.execute(*command, env=shell.preloaded(), status=-signal.SIGKILL)
    stored = b"".join(path.read_bytes() for path in [*shell.files("*.*"), *shell.local.iterdir()])
    assert b"--password\0***\0" in stored
    assert SECRET.encode() not in stored


@pytest.mark.parametrize("env", [{}, {"HOME": "/dev/null"}])
def test_runs_with_different_secrets_are_told_apart(shell, env):
    one, again, other = (
        run_with(shell, "--token", value, env=env)[1] for value in ("one", "one", "other")
    )
    assert one == again
    assert one != other


def test_the_hash_does_not_confirm_a_guess(shell):
    stranger = {"HOME": str(shell.dir / "stranger")}
    own, guessed = (run_with(shell, "--token", SECRET, env=env)[1] for env in ({}, stranger))
    assert own != guessed
    key = shell.dir / "home" / ".local" / "state" / "warptrace" / "key"
    assert (key.stat().st_mode & 0o777, list(key.parent.iterdir())) == (0o600, [key])
