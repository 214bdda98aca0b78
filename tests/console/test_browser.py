"""The console in real Chromium. `make console-check` runs this."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from commands import yardwatch
from consoles import PASSWORD, Console
from needs import unavailable
from yardwatch.runtime.config import load_site

ZONE = "<img src=x onerror=alert(1)>"
NOTE = "<b>a poster</b>"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        unavailable("it needs `chromium` on the PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        page, faults = browser.new_page(viewport={"width": 1366, "height": 900}), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        page.on(
            "request",
            lambda r: r.url.startswith(("http://127.0.0.1:", "blob:")) or faults.append(r.url),
        )
        yield page
        browser.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def click_picture(page, *fractions):
    overlay = page.locator(".overlay")
    page.wait_for_function("() => document.querySelector('.picture img')?.naturalWidth")
    box = overlay.bounding_box()
    for x, y in fractions:
        overlay.click(position={"x": x * box["width"], "y": y * box["height"]})


def address_of(page):
    """`page.url` hears of a script's change to it only later."""
    return page.evaluate("location.href")


def status_of(page, path, method="GET"):
    options = {"method": method, "headers": {"Content-Type": "application/json"}}
    options |= {} if method == "GET" else {"body": "{}"}
    return page.evaluate("async ([p, o]) => (await fetch(p, o)).status", [path, options])


def test_from_a_drawn_zone_to_an_acknowledged_incident(page, users, walkers, tmp_path):
    site, out = tmp_path / "site.yaml", tmp_path / "out"
    site.write_text(f"# Ask Bo first.\ncameras:\n  gate: {{source: '{walkers}'}}\n")
    with Console(tmp_path / "console", out, "--config", site, "--users", users) as console:
        page.goto(console.url)
        sign_in(page, "ann", "not her password")
        expect(page.get_by_role("alert")).to_contain_text("Wrong name or password")
        sign_in(page, "ann")
        expect(page.get_by_text("No run has begun")).to_be_visible()

        go(page, "Set-up")
        press(page, "Draw zone")
        click_picture(page, (0.05, 0.2), (0.95, 0.2), (0.95, 0.95), (0.05, 0.95))
        press(page, "Finish")
        page.get_by_label("Name").fill(ZONE)
        press(page, "Add")
        press(page, "Floor points")
        corners = {(0.2, 0.4): (0, 9), (0.8, 0.4): (9, 9), (0.9, 0.9): (9, 0), (0.1, 0.9): (0, 0)}
        for number, (corner, metres) in enumerate(corners.items(), 1):
            click_picture(page, corner)
            for axis, value in zip("xy", metres, strict=True):
                page.get_by_label(f"Point {number} {axis}").fill(str(value))
        expect(page.get_by_text("Squares are 1 m")).to_be_visible()
        assert page.locator(".metre").count() > 20
        press(page, "Save…")
        press(page, "Save")
        expect(page.get_by_text("Written outside the console")).to_be_visible()
        with page.expect_download() as download:
            press(page, "Download")
        assert download.value.path().read_text() == site.read_text()
        assert site.read_text().startswith("# Ask Bo first.\n")

        go(page, "Incidents")
        expect(page.get_by_text("No run has begun")).to_be_visible()
        yardwatch("run", "--config", site, "--out", out)
        rows, pane = page.locator(".row"), page.get_by_label("Incident", exact=True)
        expect(rows.first).to_contain_text(ZONE)  # Without a reload, and as text.
        expect(page.get_by_text("Run finished")).to_be_visible()
        page.wait_for_function("() => document.querySelector('.media img')?.naturalWidth")
        press(page, "Play clip")
        page.wait_for_function("() => document.querySelector('video')?.currentTime > 0.5")
        clip, address = page.locator("video").get_attribute("src"), address_of(page)
        page.keyboard.press("a")
        expect(pane).to_contain_text("ann acknowledged it")

        rows.first.click()
        if address_of(page) == address:
            page.keyboard.press("j")
        expect(pane.get_by_role("button", name="Acknowledge", exact=True)).to_be_enabled()
        page.keyboard.press("f")
        page.keyboard.type(f"{NOTE}\n")
        expect(pane).to_contain_text(f"ann marked it false {NOTE}")
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.keyboard.press("m")
        page.keyboard.press("Enter")
        expect(page.get_by_text("1 mute in force")).to_be_visible()
        raised = rows.count()
        page.get_by_label("Review").select_option("false")
        expect(rows).to_have_count(1)

        go(page, "Cameras")
        expect(page.locator(".overlay .box").first).to_be_attached()
        go(page, "Floor plan")
        page.locator(".map .person").last.dispatch_event("click")
        expect(page.locator(".map .route").first).to_be_attached()
        go(page, "Trends")
        expect(page.locator(".bars").nth(1)).to_have_text(f"{ZONE}{raised - 1}")
        go(page, "Set-up")
        press(page, "Edit Intrusion")
        page.get_by_label("Must last (s)").fill("60")
        press(page, "Done")
        press(page, "Try on recorded tracks")
        expect(page.get_by_text("No longer raised")).to_have_count(raised)

        press(page, "Draw line")
        click_picture(page, (0.3, 0.3), (0.3, 0.8), (0.5, 0.5))
        page.get_by_label("Name").fill("brow")
        press(page, "Add")
        press(page, "Draw privacy mask")
        click_picture(page, (0.6, 0.05), (0.9, 0.05), (0.9, 0.15), (0.6, 0.05))
        page.get_by_label("Name").fill("flats")
        press(page, "Add")
        page.locator(".handle").first.hover()
        page.mouse.down()
        page.mouse.move(0, 0)
        page.mouse.up()
        with page.expect_download() as download:
            press(page, "Download")
        drawn = load_site(download.value.path())
        assert drawn.zones[ZONE].polygon[0] == (0, 0) and len(drawn.masks["flats"].polygon) == 3
        assert drawn.lines["brow"].inside == pytest.approx((0.5, 0.5), abs=0.01)
        press(page, "Load version 1")
        expect(page.get_by_text("Nothing is drawn yet")).to_be_visible()
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Discard")
        expect(page.get_by_text("Unsaved changes")).to_have_count(0)

        assert console.stop() == 0
        expect(page.get_by_text("No connection")).to_be_visible()
        console.start().wait()
        expect(page.get_by_label("Password")).to_be_visible()
        assert [status_of(page, path) for path in (clip, "api/incidents")] == [401, 401]
        page.goto(address)
        sign_in(page, "vic")
        expect(pane).to_contain_text("ann acknowledged it")
        expect(pane.get_by_role("button", name="Mute…")).to_have_count(0)
        expect(page.get_by_role("link", name="Set-up")).to_have_count(0)
        assert status_of(page, clip) == 200
        assert status_of(page, f"api/incidents/{address[-36:]}/false", "POST") == 403
        with page.expect_event("load"):  # A poll may bring the form up before the page reloads.
            press(page, "Sign out")
        expect(page.get_by_label("Password")).to_be_visible()
        assert status_of(page, clip) == 401
