import re


def test_a_plant_with_no_budget_says_so_and_shows_its_limit_holding(command):
    shown = command("demo", "link").stdout
    assert "promises its hard limits only" in shown
    assert "Advisor alone" not in shown
    errors = float(re.search(r"Block errors\D+[\d.]+\D+([\d.]+)", shown)[1])
    assert 0.1 < errors <= 0.1 + 50 / 10_000  # the target, and the margin over 10,000 slots
