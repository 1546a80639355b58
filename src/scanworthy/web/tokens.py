"""The secrets in links and names."""

import secrets


def new_token() -> str:
    return secrets.token_hex(16)
