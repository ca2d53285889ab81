"""A battery's learned advisor: MPC on forecasts that are learnt as it runs."""

__all__: list[str] = []
