"""Where a sink listens, and the token that guards it."""

import ipaddress
import os
import re
import secrets
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Section, SiteFile

_TOKEN = re.compile(rb"[!-~]{16,512}")


class Listening(Section):
    host: str = Field(
        "127.0.0.1",
        description="The address to listen on. Beyond loopback, reading needs the token too.",
    )
    port: int = Field(ge=0, le=65535, strict=True, description="0 picks a free port.")
    token_file: SiteFile | None = Field(
        None, description="A file with the token. Default: one is made in the state directory."
    )
    certificate: SiteFile | None = Field(
        None, description="A PEM file with a private key and its certificate, to serve HTTPS."
    )

    @field_validator("host")
    @classmethod
    def _is_an_address(cls, host: str) -> str:
        try:
            return str(ipaddress.ip_address("127.0.0.1" if host == "localhost" else host))
        except ValueError:
            hint = 'Give one of this machine\'s, or "0.0.0.0" for all of them.'
            raise ValueError(f"{host!r:.60} is no IP address. {hint}") from None

    @model_validator(mode="after")
    def _has_a_sound_token(self) -> Self:
        if self.token_file:
            read_token(self.token_file)
        return self


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def read_token(path: Path) -> bytes:
    try:
        token = path.read_text("utf-8-sig", "replace").strip().encode()
    except OSError as error:
        message = f"cannot be read ({error.strerror}). Let Steadyhand's user read it."
        raise InputError(Problem("", message, str(path))) from None
    if not _TOKEN.fullmatch(token):
        message = "a token is 16 to 512 ASCII characters with no spaces. Write one there."
        raise InputError(Problem("", message, str(path)))
    return token


def make_token(path: Path) -> Path:
    """Write a new token that only this user can read, unless there is one already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if not file.tell():
            print(secrets.token_urlsafe(24), file=file)
    return path
