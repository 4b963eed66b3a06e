"""Where logins and keys are kept. No grant opens these to an agent."""

import os

DASHBOARD_TOKENS = "ui"  # a folder in the data directory

_IN_HOME = (
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".password-store",
    ".vault-token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".config/gh",
    ".config/glab-cli",
    ".config/gcloud",
    ".config/git/credentials",
    ".config/op",
    ".local/share/keyrings",
    "Library/Keychains",
    ".claude/.credentials.json",
    ".claude.json",
    ".codex",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/auth.json",
)


def credential_stores(home: str) -> list[str]:
    """Files and folders, which need not exist. `/proc` and cohorte's data are for each caller to close."""
    return [os.path.join(home, name) for name in _IN_HOME]
