"""Detects credentials in files that are about to be packed: notebooks get shared."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from dotenv import dotenv_values, find_dotenv

from game import GameError

_FILE_NAME_PATTERNS = (
    *("*.env", "*.env[._~-]*", ".envrc", "env", "env.txt", "dotenv"),
    *("kaggle.json*", "kaggle[ ._(-]*.json", "*[._-]kaggle.json"),
    *("*credentials*", "secret", "secrets", "secret.*", "secrets.*", "*[._-]secret*"),
    *("*service[_-]account*", "*serviceaccount*", "auth.json", "passwords.*", "password.*"),
    *("token", "token.*", "*[._-]token", "*[._-]token.txt", "*[._-]token.json", "stored_tokens"),
    *("*api[_-]key*", "*apikey*", "*private[_-]key*"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("*netrc", "*pypirc", "*npmrc", "*pgpass", "*htpasswd", "kubeconfig"),
)
_DIRECTORY_NAMES = (".aws", ".azure", ".docker", ".gnupg", ".kaggle", ".kube", ".ssh")
_CONTENT_PATTERNS = {
    "a private key": re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY"),
    "a Kaggle API key": re.compile(rb'"username":\s*"[^"]+",\s*"key":\s*"\w{32}"'),
    "an API token": re.compile(
        rb"(?<![\w-])(sk-(ant|proj)-[\w-]{30}|(sk-|hf_|ghp_|KGAT_)[A-Za-z0-9]{30})"
    ),
    "an ARC_API_KEY value": re.compile(rb"""ARC_API_KEY["']?\s*[=:]\s*["']?[0-9a-f-]{32}"""),
}
_SECRET_VARIABLE_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_MIN_SECRET_LENGTH = 16
"""A shorter value of a variable could occur in a file by chance."""
_PLACEHOLDER_VALUE = re.compile(r"your_\w+_here")


def check_file_name(path: Path) -> None:
    """Raise GameError if ``path``, or its link target, is named like a credential file.

    Python source is exempt, and is checked by its content alone.
    """
    for candidate in (path, path.resolve()):
        name = candidate.name.lower()
        if candidate.parent.name in _DIRECTORY_NAMES or (
            candidate.suffix != ".py"
            and any(fnmatchcase(name, pattern) for pattern in _FILE_NAME_PATTERNS)
        ):
            link_note = "" if candidate is path else f" (a link to {candidate})"
            raise GameError(
                f"refusing to pack {path}{link_note}: it is named like a credential file; "
                "move it out of the included paths, or rename it if it holds no secret"
            )


def read_secret_variables() -> dict[bytes, str]:
    """Return the variable name for each key or token in the environment and in ``.env``."""
    dotenv_path = find_dotenv(usecwd=True)
    try:
        variables = [*dotenv_values(dotenv_path, encoding="utf-8-sig").items(), *os.environ.items()]
    except UnicodeDecodeError:
        raise GameError(f"cannot check for the secrets of {dotenv_path}: it is not UTF-8") from None
    return {
        os.fsencode(secret): name
        for name, value in variables
        if _SECRET_VARIABLE_NAME.search(name)
        and len(secret := (value or "").strip()) >= _MIN_SECRET_LENGTH
        and not _PLACEHOLDER_VALUE.fullmatch(secret)
    }


def check_content(description: str, content: bytes, secret_variables: dict[bytes, str]) -> None:
    """Raise GameError, naming ``description`` but not the secret, if ``content`` has one."""
    findings = [
        f"the value of {name}" for secret, name in secret_variables.items() if secret in content
    ]
    findings += [kind for kind, pattern in _CONTENT_PATTERNS.items() if pattern.search(content)]
    if findings:
        raise GameError(f"refusing to pack {description}: it contains {findings[0]}")
