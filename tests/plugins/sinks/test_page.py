"""The dashboard in headless Chromium."""

from playwright.sync_api import expect

from benchmarks.processes import PATIENCE_S, Running
from tests.hostile_names import HOSTILE, part

expect.set_options(timeout=PATIENCE_S * 1000)


def test_names_are_shown_as_text_and_nothing_comes_from_elsewhere(page, dashboard):
    page.goto(dashboard.url)
    expect(page.locator("#panels td button")).to_have_text(["<script>", HOSTILE, "bay-3"])
    expect(page.locator("h1")).to_contain_text("</script><script>")
    expect(page.locator(".load").first).to_contain_text("<i>main L1")
    expect(page.locator("figcaption span")).to_have_text(["Trusted", "Advised", "Applied"])
    expect(page.locator(".plot").first.locator(".scatterlayer .trace")).to_have_count(3)
    with page.expect_response(lambda response: "part=%3Cscript%3E" in response.url) as plotted:
        page.select_option("#plotted", "<script>")
    assert plotted.value.ok
    assert all(url.startswith(dashboard.url) for url in page.requested)


def test_an_operator_gives_the_token_holds_and_releases(page, dashboard):
    page.goto(dashboard.url)
    page.click("#hold-safe")
    page.click("#confirm [value=yes]")
    page.fill("#token", "not-the-token")
    page.keyboard.press("Enter")
    expect(page.locator("#refused")).to_be_visible()
    page.fill("#token", dashboard.token)
    page.keyboard.press("Enter")
    expect(page.locator("#mode")).to_have_text("Held in safe mode")
    expect(page.locator("#panels td.applied")).to_have_text(["0", "0", "0"])
    page.click("#release")
    expect(page.locator("#mode")).to_have_text("Following advice")
    expect(page.locator("#events")).to_contain_text("releases the hold")
    assert not any(dashboard.token in url for url in page.requested)


def test_a_driver_is_entered_on_a_phone(page, dashboard):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(f"{dashboard.url}#token={dashboard.token}")
    page.get_by_role("button", name="<script>").click()
    assert page.url == dashboard.url
    expect(page.locator("#part-name")).to_have_text("<script>")
    page.fill("[name=requested_kwh]", "21.5")
    page.fill("[name=departure_time]", "2001-01-01T08:00")
    page.click("#save")
    expect(page.locator("#outcome")).to_contain_text("hours from now")
    page.fill("[name=departure_time]", "")
    page.click("#save")
    expect(page.locator("#part-values")).to_contain_text("21.5\xa0kWh")
    assert part(dashboard.state(), "<script>")["values"]["requested_kwh"] == 21.5
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_plant_with_no_view_gets_panels_and_a_dead_loop_is_not_shown_as_live(
    page, template, tmp_path
):
    arguments = "--advisor", "none", "--set", "sinks.dashboard.port=0", "--set", "site.period=50ms"
    with Running(tmp_path, "run", template("linear"), *arguments) as running:
        page.goto(running.server("dashboard").url)
        expect(page.get_by_role("button", name="u0")).to_be_visible()
        expect(page.get_by_role("button", name="x0")).to_be_visible()
        expect(page.locator("#cause")).to_have_text("Cause: no advisor.")
        expect(page.locator("#trouble")).to_be_hidden()
    expect(page.locator("#trouble")).to_contain_text("These figures are old")


def test_a_part_beyond_the_rows_shown_is_found_by_name(page, template, tmp_path):
    arguments = "--advisor=none", "--set=sinks.dashboard.port=0", "--set=plant.nodes=250"
    with Running(tmp_path, "run", template("network"), *arguments) as running:
        page.goto(running.server("dashboard").url)
        names, note = page.locator("#panels td button"), page.get_by_text("The first 200 of 250.")
        expect(names).to_have_count(200)
        expect(note).to_be_visible()
        page.get_by_label("Find by name").fill(" Y-25")
        expect(names).to_have_text(["battery-25", "battery-250"])
        expect(note).to_be_hidden()
        page.get_by_label("Find by name").clear()
        expect(names).to_have_count(200)
