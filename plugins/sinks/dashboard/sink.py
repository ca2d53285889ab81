"""The dashboard as a sink: it keeps what the API serves."""

from collections import deque

from pydantic import Field, model_validator

from steadyhand.plugins.sinks.access import Listening
from steadyhand.plugins.sinks.board import Board
from steadyhand.plugins.sinks.dashboard.history import History
from steadyhand.runtime.extras import require
from steadyhand.runtime.sinks.contract import Event, Link
from steadyhand.runtime.sinks.frames import Frame

_EVENTS_KEPT = 200


class Dashboard(Board):
    class Settings(Listening):
        port: int = Field(8470, ge=0, le=65535, strict=True, description="0 picks a free port.")

        @model_validator(mode="before")
        @classmethod
        def _is_installed(cls, section: object) -> object:
            require("dashboard", "plotly", "starlette", "uvicorn")
            return section

    def __init__(self, link: Link, settings: Settings) -> None:
        from steadyhand.plugins.sinks.dashboard.api import Api

        super().__init__(link)
        self.history = History(link.plant, self.exhibit)
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self.event_count = 0
        Api(self).serve(settings)

    def tick(self, frame: Frame) -> None:
        self.history.add(frame)
        super().tick(frame)

    def event(self, event: Event) -> None:
        self.events.append(event)
        self.event_count += 1
