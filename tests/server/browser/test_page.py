"""The built-in page, in Debian's Chromium. Each test leaves screenshots in its temporary folder."""

import base64
import shutil

import pytest
import tiny_models
from processes import eventually
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from server_models import GREETING, TRANSCRIPT
from toy_whisper import recording

MARKUP = "<img x>&lt;"
DRAG = """
const [name, type, data] = arguments, dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0))], name));
document.body.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true }));
"""


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("these tests need Debian's chromium-driver")
    options = webdriver.ChromeOptions()
    # It has no sandbox as root, and is kept from every host but this one.
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for option in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server", rules):
        options.add_argument(option)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, folder):
        self.browser = browser
        self.folder = folder

    def open(self, server, width=1200):
        self.browser.set_window_size(width, 860)
        self.browser.get(server.url)

    def all(self, selector):
        return [each for each in self.browser.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()]

    def find(self, selector):
        return eventually(lambda: self.all(selector), seconds=15)[-1]

    def say(self, text):
        self.find("#send:enabled")
        self.find("#message").send_keys(text, Keys.ENTER)

    def turn(self, number):
        """The lines of that turn, once it has ended."""
        return self.find(f'.turn:nth-child({number})[aria-busy="false"]').text.splitlines()

    def drag(self, name, event, data):
        self.browser.execute_script(DRAG, name, event, base64.b64encode(data).decode())

    def photograph(self, name):
        self.browser.save_screenshot(str(self.folder / f"{name}.png"))


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    browser.get("about:blank")
    # A refused request is logged too. An exception or a breach of the page's policy has another source.
    assert [entry for entry in browser.get_log("browser") if entry["source"] not in ("network", "recommendation")] == []


def test_a_chat_keeps_its_turns_and_shows_the_device(page, serve, models):
    server = serve(models["greeter"], models["whisper"], "-c", 70)
    page.open(server)
    placement = server.placement("greeter")
    assert page.find(".card:first-child").text.splitlines()[:3] == ["greeter", placement["device"], placement["reason"]]
    page.say("one")
    assert page.turn(2)[0] == GREETING
    page.say("two")
    assert page.turn(4)[0] == GREETING
    page.say("three")  # Only with the earlier turns is this too long.
    assert "context holds only 70" in page.turn(6)[0]
    page.photograph("chat")
    page.find("#clear").click()
    page.say("three")
    assert page.turn(2)[0] == GREETING
    loaded = page.browser.execute_script("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert loaded and all(url.startswith(server.url + "/") for url in loaded)


def test_markup_from_a_model_a_user_or_a_name_stays_text(page, serve, write_model):
    page.open(serve(f"<b>bold={write_model(tiny_models.reciting_weights(MARKUP))}"))
    page.say("<i>hello</i>")
    assert page.turn(2)[0] == MARKUP and page.find(".user").text == "<i>hello</i>"
    assert page.find(".card h3").text == "<b>bold"
    assert page.browser.find_elements(By.CSS_SELECTOR, "main img, b, i") == []


def test_thinking_is_folded_away_and_stop_ends_the_generation(page, serve, models):
    server = serve(models["thinker"], models["endless"], "--device", "reference")  # At the pace of a real model.
    page.open(server)
    page.say("why?")
    assert page.turn(2)[:2] == ["Thinking", "OK"]
    page.find("summary").click()
    assert page.turn(2)[:3] == ["Thinking", "Hm", "OK"]
    page.find('#language-model option[value="endless"]').click()
    page.say("go on")
    eventually(lambda: page.find(".assistant > .text").text.startswith("abcabc"))
    page.find("#stop").click()
    assert page.turn(4)[-1] == "stopped"
    eventually(lambda: server.load("endless") == (0, 0))


def test_a_recording_is_transcribed_when_dropped_or_chosen(page, serve, models, tmp_path):
    page.open(serve(models["whisper"]))
    page.find("#choose")
    page.drag("talk.wav", "dragover", b"")
    assert page.all("#drop")
    page.drag("talk.wav", "drop", recording(3))
    assert page.turn(1)[:2] == ["talk.wav", TRANSCRIPT] and not page.all("#drop")
    (tmp_path / "notes.txt").write_text("no audio")
    page.browser.find_element(By.ID, "recording").send_keys(str(tmp_path / "notes.txt"))
    assert page.turn(2)[0] == "notes.txt" and "audio" in page.find(".transcript .problem").text
    page.photograph("transcripts")


def test_the_key_is_asked_for_until_it_is_right_and_then_kept(page, serve, models):
    server = serve(models["greeter"], "--api-key", "open-sesame")
    page.open(server)
    page.find("#key").send_keys("wrong", Keys.ENTER)
    eventually(lambda: page.find("#key-problem").text == "That is not the key.")
    page.photograph("key")
    page.find("#key").send_keys("open-sesame", Keys.ENTER)
    page.find(".card")
    page.open(server)
    page.say("hello")
    assert page.turn(2)[0] == GREETING


def test_a_narrow_window_keeps_the_devices_behind_a_button(page, serve, models):
    page.open(serve(models["greeter"]), width=500)
    page.say("x" * 200)
    assert page.turn(2)[0] == GREETING and not page.all(".card")
    assert page.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    page.find("#show-devices").click()
    assert page.all(".card")


def test_a_page_of_another_site_gets_through_only_if_allowed(page, serve, models):
    site = serve(models["greeter"])
    fetch = """fetch(arguments[0] + "/v1/models", { headers: { Authorization: "Bearer k" } })
        .then((response) => response.status, () => "blocked").then(arguments[1])"""
    page.browser.get(site.url + "/health")  # Unlike the page, this may connect anywhere.
    allowing = serve(models["greeter"], "--api-key", "k", "--allow-origin", site.url)
    assert page.browser.execute_async_script(fetch, allowing.url) == 200
    assert page.browser.execute_async_script(fetch, serve(models["greeter"]).url) == "blocked"
    assert any("CORS" in entry["message"] for entry in page.browser.get_log("browser"))
