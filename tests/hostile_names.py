"""A garage whose names would be code if anything took them for more than text."""

HOSTILE = '<img src=x onerror="window.hacked=1">/+#{{ 7*7 }}\\'

SITE = """
[site]
name = '</title></script><script>window.hacked=1</script>'
timezone = "Asia/Kolkata"
period = "100ms"

[controller]
use = "fair-share"

[advisors.'<b>second</b>']
use = "least-laxity"

[simulator]
parked = 3
cars = "ideal"

[plant]
use = "garage"
line_to_neutral_v = 230
price = 0.25
min_on = "0s"
min_off = "0s"
price_range = [0.1, 0.4]
unmet_penalty_per_kwh = 0.6
circuits.'<i>main' = { limit_a = 32 }

[plant.chargers]
""" + "".join(
    f"""'{name}' = {{ circuit = "<i>main", lines = "L1-L2-L3", max_current_a = 32, fallback_a = 0 }}
"""
    for name in ("<script>", HOSTILE, "bay-3")
)


def write_site(folder, more=""):
    path = folder / "site.toml"
    path.write_text(SITE + more)
    return path


def part(state, name):
    return next(each for each in state["parts"] if each["name"] == name)
