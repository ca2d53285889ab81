"""The command that lists what is installed."""

import json
from dataclasses import asdict

import click

from steadyhand.runtime import registry
from steadyhand.runtime.commands.options import json_option


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List every installed plugin, with its kind and origin."""
    offers = sorted(registry.offers(), key=lambda o: (registry.KINDS.index(o.kind), o.name))
    if as_json:
        click.echo(json.dumps({"plugins": [asdict(offer) for offer in offers]}, indent=2))
        return
    width = max(len(offer.name) for offer in offers)
    for offer in offers:
        click.echo(f"{offer.kind:<11} {offer.name:<{width}}  {offer.origin}")
