"""Topic names. A user's name for something never adds a level or a wildcard."""

import hashlib
import re

_PLAIN = re.compile(r"[A-Za-z0-9_-]{1,64}")


def slug(name: str) -> str:
    """Return a plain name as it is. Any other gains a hash, so that two never share a topic."""
    if _PLAIN.fullmatch(name):
        return name
    return "-".join([*_words(name), hashlib.sha256(name.encode()).hexdigest()[:6]])


def default_base(site: str) -> str:
    return f"steadyhand/{'-'.join(_words(site)) if site.isascii() and _words(site) else slug(site)}"


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower()[:64])


class Topics:
    def __init__(self, base: str) -> None:
        self.base = base
        self.status = f"{base}/status"
        self.state = f"{base}/state"
        self.event = f"{base}/event"
        self.refused = f"{base}/refused"

    def part(self, name: str) -> str:
        return f"{self.base}/parts/{slug(name)}"

    def load(self, name: str) -> str:
        return f"{self.base}/loads/{slug(name)}"

    def input(self, field: str, part: str) -> str:
        return f"{self.part(part) if part else self.base}/set/{slug(field)}"

    def inputs(self) -> list[str]:
        """Return filters wide enough to hear, and so to refuse, a misspelt part or field."""
        return [f"{self.base}/set/+", f"{self.base}/parts/+/set/+"]
