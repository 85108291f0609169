"""A trace holds no password, token or key from the command line."""

import shlex
import signal

import harness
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


@needs("nvtx")
class Secrets(harness.Case):
    def setUp(self):
        super().setUp()
        self.env["HOME"] = str(self.dir / "home")
        self.env.pop("XDG_STATE_HOME", None)
        self.runs = 0

    def run_with(self, *arguments, env=None):
        """Returns the stored arguments and their hash."""
        self.runs += 1
        trace = f"run{self.runs}"
        env = {**self.preloaded(trace), **(env or {})}
        self.execute(HABITS, "exits", "name", *arguments, env=env, status=7)
        ((command, digest),) = self.sql("SELECT command, arguments_hash FROM process", trace)
        return shlex.split(command)[3:], digest

    def test_secrets_are_masked(self):
        for words in MASKED:
            with self.subTest(words):
                given, wanted = (
                    [word.replace("@", value).replace("%40", "@") for word in words]
                    for value in (SECRET, "***")
                )
                self.assertEqual(self.run_with(*given)[0], wanted)

    def test_a_token_is_known_by_its_look(self):
        stored, _ = self.run_with(TOKEN, f"https://{'0f' * 20}@host/x", "PASSWORD=a b&c;d")
        self.assertEqual(stored, ["***", "https://***@host/x", "PASSWORD=***"])

    def test_other_arguments_are_kept_and_no_key_is_made(self):
        for words in KEPT:
            self.assertEqual(self.run_with(*words)[0], words)
        self.assertFalse((self.dir / "home").exists())

    def test_not_even_the_spool_holds_one(self):
        command = (HABITS, "dies", int(signal.SIGKILL), "--password", SECRET)
        self.execute(*command, env=self.preloaded(), status=-signal.SIGKILL)
        stored = b"".join(path.read_bytes() for path in [*self.files("*.*"), *self.local.iterdir()])
        self.assertIn(b"--password\0***\0", stored)
        self.assertNotIn(SECRET.encode(), stored)

    def test_runs_with_different_secrets_are_told_apart(self):
        for env in {}, {"HOME": "/dev/null"}:
            one, again, other = (
                self.run_with("--token", value, env=env)[1] for value in ("one", "one", "other")
            )
            self.assertEqual(one, again)
            self.assertNotEqual(one, other)

    def test_the_hash_does_not_confirm_a_guess(self):
        stranger = {"HOME": str(self.dir / "stranger")}
        own, guessed = (self.run_with("--token", SECRET, env=env)[1] for env in ({}, stranger))
        self.assertNotEqual(own, guessed)
        key = self.dir / "home" / ".local" / "state" / "warptrace" / "key"
        self.assertEqual((key.stat().st_mode & 0o777, list(key.parent.iterdir())), (0o600, [key]))


harness.main()
