import pytest

import steadyhand


@pytest.mark.parametrize("zone", ["EST", "BST", "PT"])
def test_a_zone_that_can_mean_several_clocks_is_not_guessed(template, tmp_path, zone):
    rows = [f"2024-07-01 {hour:02}:00,0.2" for hour in range(24)]
    (prices := tmp_path / "p.csv").write_text("\n".join([f"Time ({zone}),price", *rows]))
    path = template("battery")
    with pytest.raises(steadyhand.InputError, match=f"p.csv.*{zone} can mean several clocks"):
        steadyhand.load(path, {"plant.price": str(prices)})
    assert steadyhand.load(path, {"plant.price": {"file": str(prices), "timezone": "-05:00"}})
