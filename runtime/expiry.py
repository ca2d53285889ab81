"""How long a command may act. The plant sets the rule, and a device that can keeps it."""

from dataclasses import dataclass

from steadyhand.runtime.spaces import ActionSpace, Field

SAMPLED = "sampled_s"
COMMANDED = "commanded_s"
ECHO = "echo"
TIMING = (SAMPLED, COMMANDED, ECHO)


@dataclass(frozen=True, slots=True)
class Expiry:
    """What a plant counts on its device to do when the loop is late or gone."""

    link_delay_s: float
    """A command that arrives later than this after its sample is refused."""
    validity_s: float
    """This long after a command took effect, the `lapsing` parts go to their safe values."""
    timeout_s: float
    """This long after it, all parts do."""
    lapsing: tuple[str, ...]


def timing_fields(action: ActionSpace) -> list[Field]:
    """Return the readings through which a link tells a plant exactly what was applied, and when."""
    return [
        Field(SAMPLED, "s", "The device's clock when it read its sensors."),
        Field(COMMANDED, "s", "The device's clock when it last took a command."),
        Field(ECHO, action.field.unit, "That command.", action.field.parts),
    ]
