"""`pull` on Windows, through WinHTTP, against a mock hub. What holds on Linux too is imported from its tests."""

# pytest finds the imported tests and fixtures by their names.
# ruff: noqa: F401, F811

import base64
import hashlib
import shutil
import ssl
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from mock_hub import Hub, Proxy
from test_pull import (
    FOLDER,
    HALF,
    NAME,
    SHARD,
    cache,
    contents,
    hub,
    incomplete,
    ranges,
    refuse,
    test_a_bad_listing_is_refused_before_any_download,
    test_a_broken_connection_is_resumed,
    test_a_failed_update_leaves_the_old_model_in_use,
    test_a_name_is_downloaded_once_and_then_needs_no_network,
    test_a_redirect_may_be_relative_and_keeps_its_spelling,
    test_a_refusal_names_its_cause,
    test_a_silent_server_is_tried_again,
    test_a_variant_in_an_older_snapshot_still_works_offline,
    test_an_earlier_download_is_taken_up,
    test_an_update_without_links_downloads_only_what_changed,
    test_gguf_names_choose_one_model,
    test_half_a_model_is_never_taken_for_whole,
    test_names_that_mean_something_else_on_windows_are_never_written,
    test_retries_end,
    test_the_server_says_how_long_to_wait,
    test_the_token_does_not_follow_a_listing_to_another_origin,
    test_the_token_goes_to_the_hub_alone,
    test_wrong_bytes_never_enter_the_cache,
)
from wine import WindowsProgram, windows_path


class PullingProgram(WindowsProgram):
    """Takes and reports paths as this machine names them."""

    def start(self, *arguments, env=None, **options):
        variables = {name: windows_path(v) if isinstance(v, Path) else v for name, v in (env or {}).items()}
        return super().start(*arguments, env=variables, **options)

    def json(self, *arguments, **options):
        report = super().json(*arguments, **options)
        if "path" in report:
            assert report["path"].startswith("Z:\\") and "/" not in report["path"]
            report["path"] = report["path"][2:].replace("\\", "/")
        return report


@pytest.fixture
def surefoot(windows_build, wine, tmp_path):
    return PullingProgram(windows_build / "bin/surefoot.exe", tmp_path, wine)


@contextmanager
def trusting(registry, certificate):
    """Puts it among the root certificates of the tests' own Wine."""
    data = ssl.PEM_cert_to_DER_cert(certificate.read_text())
    key = rf"HKLM\Software\Microsoft\SystemCertificates\Root\Certificates\{hashlib.sha1(data).hexdigest().upper()}"
    # Each of the entry's properties has a number, a 1 and a length. 3 is the hash, and 32 the certificate.
    entry = b"".join(struct.pack("<III", n, 1, len(v)) + v for n, v in [(3, hashlib.sha1(data).digest()), (32, data)])
    registry("add", key, "/v", "Blob", "/t", "REG_BINARY", "/d", entry.hex(), "/f")
    try:
        yield
    finally:
        registry("delete", key, "/f")


def test_without_symbolic_links_the_snapshot_holds_the_files(surefoot, hub, cache):
    report = surefoot.json("pull", NAME)
    assert report["path"] == str(cache / "snapshots" / hub.commit)
    assert contents(report["path"]) == FOLDER
    assert contents(cache / "blobs") == {}
    assert (cache / "refs/main").read_bytes() == hub.commit.encode()
    assert surefoot.json("pull", NAME)["downloaded_bytes"] == 0


@pytest.mark.parametrize("folder", ["Zoë 模型 🎄", "/".join(["a long name " * 5 + "é"] * 5)], ids=["Unicode", "long"])
def test_the_cache_may_lie_anywhere(surefoot, hub, tmp_path, folder):
    home = tmp_path / folder
    home.mkdir(parents=True)
    (home / "token").write_text("hf_file")
    assert Path(surefoot.json("pull", NAME, env={"HF_HOME": home})["path"]).parents[2] == home / "hub"
    assert {request.headers["Authorization"] for request in hub.requests} == {"Bearer hf_file"}
    assert surefoot("generate", NAME, "-p", "x", env={"HF_HOME": home, "HF_HUB_OFFLINE": 1}).stdout == "OK\n"


def test_the_cache_is_in_the_users_profile(surefoot, hub, wine):
    for home, folder in [(None, r".cache\huggingface"), (r"~\models", "models")]:
        path = surefoot("pull", NAME, env={"HF_HOME": home}).stdout.strip()
        drive, users, user, rest = path.split("\\", 3)
        made = Path(wine["WINEPREFIX"], "drive_c", users, user, *folder.split("\\"))
        assert (drive, users, rest) == ("C:", "users", rf"{folder}\hub\models--acme--tiny\snapshots\{hub.commit}")
        shutil.rmtree(made)


def test_a_folder_that_cannot_be_made_is_named(surefoot, hub, tmp_path):
    (tmp_path / "é").write_text("a file")
    message = surefoot.fails("pull", NAME, env={"HF_HOME": tmp_path / "é"})
    assert f"cannot create {windows_path(tmp_path / 'é')}" in message and "HF_HOME" in message


def test_the_two_builds_share_a_cache(surefoot, native, hub):
    native.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}
    path = native.json("pull", NAME)["path"]
    assert surefoot.json("pull", NAME, env={"HF_HUB_OFFLINE": 1})["path"] == path
    hub.files["chat_template.jinja"] = b"new"
    report = surefoot.json("pull", NAME)
    assert report["downloaded_bytes"] == 3
    assert native.json("pull", NAME, env={"HF_HUB_OFFLINE": 1})["path"] == report["path"] != path
    assert contents(report["path"]) == FOLDER | {"chat_template.jinja": b"new"}


def test_a_snapshot_of_plain_files_with_no_listing_is_found(surefoot, hub, cache):
    """So huggingface_hub leaves it, where it may make no links."""
    snapshot = cache / "snapshots" / hub.commit
    (snapshot / "Q8_0 é").mkdir(parents=True)
    (snapshot / "Q8_0 é/a-Q8_0.gguf").write_bytes(b"eight")
    assert surefoot.json("pull", NAME, env={"HF_HUB_OFFLINE": 1})["path"] == str(snapshot / "Q8_0 é/a-Q8_0.gguf")


def test_a_second_pull_waits_and_takes_over_from_one_that_is_killed(surefoot, hub, incomplete):
    over = threading.Event()

    def stall(handler, data):
        handler.send(200, data[:HALF], length=len(data))
        over.wait(120)

    hub.faults[SHARD] = [stall]
    with surefoot.start("pull", NAME, env={"HF_HUB_DOWNLOAD_TIMEOUT": 120}) as first:
        while first.poll() is None and not (incomplete.exists() and incomplete.stat().st_size == HALF):
            time.sleep(0.05)
        second = surefoot.start("pull", NAME)
        assert any(b"waiting for another process" in line for line in second.stderr)
        first.kill()
    second.communicate(timeout=60)
    over.set()
    assert second.returncode == 0
    assert ranges(hub) == [None, f"bytes={HALF}-"]
    assert contents(incomplete.parents[1] / "snapshots" / hub.commit) == FOLDER


def test_a_listing_that_breaks_off_is_asked_for_again(surefoot, hub):
    def once(handler):
        hub.answer = hub.route
        handler.send(200, b'{"sha"', length=100)

    hub.answer = once
    assert "closed after 6 of 100 bytes; trying again" in surefoot("pull", NAME).stderr


def test_the_variables_name_a_proxy_and_the_hosts_that_need_none(surefoot, hub):
    with Proxy(hub) as proxy:
        login = "Basic " + base64.b64encode(b"me:p@ss").decode()
        ask = refuse(407, {"Proxy-Authenticate": 'Basic realm="mock"'})
        proxy.answer = lambda handler: (proxy.forward if handler.headers["Proxy-Authorization"] == login else ask)(
            handler
        )
        url = f"http://me:p%40ss@localhost:{proxy.server_port}/"
        surefoot("pull", NAME, env={"HTTP_PROXY": url})
        count = len(proxy.requests)
        passed = [request for request in proxy.requests if request.headers["Proxy-Authorization"]]
        assert len(passed) == len(hub.requests) + len(hub.store.requests)
        surefoot("pull", NAME, env={"HTTP_PROXY": url, "NO_PROXY": "localhost, 127.0.0.1"})
        assert len(proxy.requests) == count
        assert "cannot use a socks5 proxy" in surefoot.fails(
            "pull", NAME, env={"ALL_PROXY": f"socks5://{proxy.address}"}
        )


def test_tls_needs_a_certificate_that_windows_trusts(surefoot, tmp_path, wine):
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*request.split(), "-keyout", "key.pem", "-out", "ca.pem"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with Hub(FOLDER, tls) as secure:
        for server in (secure, secure.store):
            server.url = f"https://localhost:{server.server_port}"
        surefoot.environment |= {"HF_ENDPOINT": secure.url, "HF_HUB_OFFLINE": "0"}
        assert "those that Windows trusts" in surefoot.fails("pull", NAME)
        assert secure.requests == []
        with trusting(WindowsProgram("reg", tmp_path, wine), tmp_path / "ca.pem"):
            assert contents(surefoot.json("pull", NAME)["path"]) == FOLDER
