"""How to reach the broker, and where to publish."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from steadyhand.runtime.extras import require
from steadyhand.runtime.settings import Duration, Section, SiteFile


def _topic(text: str) -> str:
    if not (text.isprintable() and all(text.split("/")) and set(text).isdisjoint("+#$")):
        raise ValueError(f'{text!r:.60} is no topic. Give one like "home/garage", with no + # $.')
    return text


def _host(text: str) -> str:
    if not text or "/" in text or text.count(":") == 1 or not text.encode("idna"):
        raise ValueError(f"found {text!r:.60}. Give a name or an address alone; `port` is apart.")
    return text


Topic = Annotated[str, Field(max_length=200), AfterValidator(_topic)]


class MqttSettings(Section):
    host: Annotated[str, AfterValidator(_host)] = Field(
        "127.0.0.1", description="The broker's name or address."
    )
    port: int | None = Field(
        None, ge=1, le=65535, strict=True, description="Default: 1883, or 8883 with TLS."
    )
    tls: bool = Field(False, description="Encrypt, and check the broker's certificate.")
    ca_file: SiteFile | None = Field(
        None, description="Whom to trust for TLS, as PEM. Default: the system's authorities."
    )
    username: str | None = Field(None, description="For the broker.")
    password_file: SiteFile | None = Field(None, description="A file with that user's password.")
    topic: Topic | None = Field(
        None, description="The start of every topic. Default: steadyhand/ and the site's name."
    )
    every: Duration = Field(
        5.0, ge=0.1, description="How often state is published. A change of mode goes at once."
    )
    inputs: bool = Field(True, description="Take prices and drivers' inputs from the broker.")
    discovery: bool = Field(True, description="Announce the site to Home Assistant.")
    discovery_prefix: Topic = Field("homeassistant", description="Where Home Assistant looks.")

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        require("mqtt", "paho")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username. Add one.")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file is of use only with TLS. Add tls = true.")
        return self
