"""Prometheus metrics and a health endpoint. Nothing is computed until someone asks."""

from pydantic import Field, model_validator

from steadyhand.plugins.sinks.access import Listening
from steadyhand.plugins.sinks.board import Board
from steadyhand.runtime.extras import require
from steadyhand.runtime.sinks.contract import Link


class Metrics(Board):
    class Settings(Listening):
        port: int = Field(9470, ge=0, le=65535, strict=True, description="0 picks a free port.")

        @model_validator(mode="before")
        @classmethod
        def _is_installed(cls, section: object) -> object:
            require("metrics", "prometheus_client", "starlette", "uvicorn")
            return section

    def __init__(self, link: Link, settings: Settings) -> None:
        from steadyhand.plugins.sinks.prometheus import export

        super().__init__(link)
        export(self, settings)
