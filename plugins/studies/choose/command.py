"""The `choose` command."""

import shutil
import textwrap

import click

from steadyhand.plugins.studies.choose import table
from steadyhand.plugins.studies.choose.examples import write_example
from steadyhand.plugins.studies.choose.table import QUESTIONS, Answer, Choice
from steadyhand.runtime.commands.display import print_json
from steadyhand.runtime.commands.options import Command, json_option

_FACTS = ("title", "needs", "command", "section", "note")


def _questions(command: Command) -> Command:
    for name, (text, answers) in reversed(QUESTIONS.items()):
        flags = f"--{name}" if answers else f"--{name}/--no-{name}"
        kind = click.Choice(answers, case_sensitive=False) if answers else None
        command = click.option(flags, type=kind, default=None, help=text)(command)
    return command


@click.command()
@_questions
@click.option("--method", metavar="NAME", help="Skip the questions, and show this method.")
@click.option("--example", metavar="DIR", help="Write a DIR/site.toml on which to try it.")
@json_option
def choose(method: str | None, example: str | None, as_json: bool, **answers: Answer) -> None:
    """Name the method that suits your problem, and show how to use it.

    It asks whatever it needs that the options leave open.
    """
    choice = table.choose(method=method, ask=_ask, **answers)
    name = choice.method.name
    if example is None:
        trial = [f"steadyhand choose --method {name} --example {name}", *choice.method.trial(name)]
    else:
        write_example(choice.method, example)
        trial = choice.method.trial(example)
    if as_json:
        facts = {key: getattr(choice.method, key) for key in _FACTS}
        rest = {"alternatives": [other.name for other in choice.alternatives], "example": trial}
        print_json({"method": name, "reason": choice.reason, **facts, **rest})
        return
    _explain(choice)
    opening = "To try it on an example" if example is None else "The example is written. To try it"
    _block(f"{opening}, compare the costs of the last two runs:", *trial)


def _ask(name: str) -> Answer:
    text, answers = QUESTIONS[name]
    try:
        if answers:
            return str(click.prompt(text, type=click.Choice(answers, False), err=True))
        return click.confirm(text, default=None, err=True)
    except click.Abort as abort:
        if not isinstance(abort.__context__, EOFError):
            raise
        click.echo(err=True)
        raise table.unanswered(name) from None


def _explain(choice: Choice) -> None:
    method, width = choice.method, min(shutil.get_terminal_size().columns, 100)
    others = ", ".join(f"{each.title} (--method {each.name})" for each in choice.alternatives)
    lines = {
        "Method": method.title,
        "Why": choice.reason,
        "Needs": method.needs,
        "Also": others or method.note,
    }
    for label, text in lines.items():
        if text:
            line = f"{label + ':':8}{text}"
            click.echo(
                textwrap.fill(line, width, subsequent_indent=" " * 8, break_on_hyphens=False)
            )
    if method.command:
        _block("In the site's folder, run:", method.command)
    _block("Put this in the site file:", *method.section.splitlines())


def _block(title: str, *lines: str) -> None:
    click.echo("\n".join(["", title, "", *(f"    {line}" for line in lines)]))
