"""Who may ask, and the routes that tell about the server."""

import socket
from pathlib import Path

import pytest
from server_rig import CHAT, answer_on

SITE = "https://app.example"


def test_models_go_by_their_files_names(server, models):
    listed = server.get("/v1/models").json()
    assert listed["object"] == "list" and [entry["id"] for entry in listed["data"]] == server.models == list(models)
    assert server.get("/v1/models/random").json() == listed["data"][2]
    assert listed["data"][0].keys() == {"id", "object", "created", "owned_by"}


def test_a_model_can_be_given_a_name_and_need_not_be_named_if_alone(serve, models):
    server = serve(f"owner/gpt={models['greeter']}")
    assert server.get("/v1/models/owner%2Fgpt").json()["id"] == server.chat(None).json()["model"] == "owner/gpt"


def test_the_options_of_language_models_leave_whisper_alone(serve, models):
    options = ("--kv-cache", "q8_0", "--no-think", "--draft", models["thinker"], "-c", 99)
    server = serve(models["thinker"], models["whisper"], *options)
    assert server.chat(None).json()["choices"][0]["message"] == {"role": "assistant", "content": "OK", "refusal": None}
    assert [model["context_length"] for model in server.get("/devices").json()["models"]] == [99, 48]


def test_a_request_cannot_name_a_file_for_a_model(server, models):
    for answer in (server.chat(str(models["greeter"])), server.get(f"/v1/models/{models['greeter']}")):
        assert answer.error(404)["code"] == "model_not_found"
    assert server.get("/../../etc/passwd").error(404)["code"] == "unknown_url"


def test_devices_come_with_their_reasons(server, surefoot):
    report, own = server.get("/devices").json(), surefoot.json("devices", "--device", "cpu")
    assert report["devices"] == own["devices"]
    assert all(model["device"] == own["chosen"] and model["reason"] for model in report["models"])
    assert [model["kind"] for model in report["models"]] == ["language"] * 4 + ["speech"]


@pytest.mark.parametrize(
    ("method", "path", "allowed"), [("GET", CHAT, "POST"), ("DELETE", "/v1/models/x", "GET, HEAD")]
)
def test_a_wrong_method_is_told_the_right_one(server, method, path, allowed):
    answer = server.request(method, path)
    assert answer.error(405)["code"] == "method_not_allowed" and answer.headers["Allow"] == allowed


def test_it_listens_on_loopback_alone(server):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in rows if row[1].endswith(f":{server.port:04X}") and row[3] == "0A"]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_on_every_address_it_gives_a_url_that_works_and_still_refuses_other_names(serve, models):
    server = serve(models["greeter"], "--host", "0.0.0.0", "--api-key", "k")
    assert server.url == f"http://127.0.0.1:{server.port}"
    assert [server.get("/health", {"Host": host}).status for host in ("192.0.2.1:80", "rebound.example")] == [200, 403]


def test_the_page_may_load_nothing_from_elsewhere(server):
    page = server.get("/")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert b'src="page.js"' in page.body and b"//" not in page.body
    assert server.get("/page.js").body == (Path(__file__).parents[2] / "apps/server/page/page.js").read_bytes()


def test_only_this_machines_names_are_answered(server):
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:8080", "[::1]"):
        assert server.get("/health", {"Host": host}).json() == {"status": "ok"}
    for host in (
        "rebound.example",
        "localhost.example",
        "127.0.0.1.example",
        "127.example",
        "192.0.2.1",
        "a@localhost",
    ):
        assert server.get("/health", {"Host": host}).error(403)["code"] == "host_not_allowed"
    for lines in (b"", b"Host: localhost\r\nHost: rebound.example\r\n"):
        with server.send(b"GET /health HTTP/1.1\r\n" + lines + b"\r\n") as connection:
            assert answer_on(connection).status == 400


def test_the_host_of_a_whole_url_counts_in_place_of_the_header(server):
    assert server.request("GET", f"{server.url}/health", headers={"Host": "rebound.example"}).status == 200
    with server.send(server.head("http://rebound.example/health", method="GET")) as connection:
        assert answer_on(connection).error(403)["code"] == "host_not_allowed"


def test_pages_of_other_sites_are_refused(server):
    assert server.get("/v1/models", {"Origin": server.url}).status == 200
    for origin in (SITE, "null", "http://127.0.0.1:1", server.url + ".example"):
        for method in ("POST", "OPTIONS"):
            answer = server.request(method, CHAT, headers={"Origin": origin})
            assert answer.error(403)["code"] == "origin_not_allowed"
            assert "Access-Control-Allow-Origin" not in answer.headers


def test_allowed_names_and_sites_get_through_with_the_key(serve, models):
    server = serve(models["greeter"], "--allow-host", "Box.example", "--allow-origin", SITE, "--api-key", "k")
    assert server.get("/health", {"Host": "box.example:99"}).status == 200
    asked = {"Origin": SITE, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = server.request("OPTIONS", CHAT, headers=asked)
    assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (204, "authorization")
    assert "Content-Length" not in preflight.headers
    refused = server.get("/v1/models", {"Origin": SITE})
    assert refused.status == 401
    assert preflight.headers["Access-Control-Allow-Origin"] == refused.headers["Access-Control-Allow-Origin"] == SITE
    assert server.get("/health", {"Origin": SITE + ".org"}).status == 403


@pytest.mark.parametrize("source", ["option", "file", "variable"])
def test_the_key_guards_all_but_health_and_the_page(serve, models, tmp_path, source):
    (tmp_path / "key").write_bytes(b"s3cret+/=\r\n")
    words = {"option": ["--api-key", "s3cret+/="], "file": ["--api-key-file", "key"], "variable": []}[source]
    server = serve(models["greeter"], *words, "-v", env={"SUREFOOT_API_KEY": "other" if words else "s3cret+/="})
    assert server.get("/health").status == server.get("/").status == 200
    for answer in (server.chat("greeter"), server.get("/devices"), server.get("/v1/models"), server.get("/nothing")):
        assert answer.error(401)["code"] == "invalid_api_key" and answer.headers["WWW-Authenticate"] == "Bearer"
    for wrong in ("Bearer", "Bearer s3cret", "Bearer s3cret+/=s3cret+/=", "Bearer other", "Basic s3cret+/="):
        assert server.get("/v1/models", {"Authorization": wrong}).status == 401
    assert server.get("/v1/models", {"Authorization": "bearer s3cret+/="}).status == 200
    assert "GET /v1/models: 200" in server.log() and "s3cret" not in server.log()


def test_mistakes_in_the_command_show_before_a_model_loads(surefoot, models):
    assert "API key" in surefoot.fails("serve", "absent.gguf", env={"SUREFOOT_API_KEY": ""}, status=2)
    assert "no path" in surefoot.fails("serve", "absent.gguf", "--allow-origin", SITE + "/", status=2)
    assert "two models" in surefoot.fails("serve", models["greeter"], models["greeter"], status=2)
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        assert "already in use" in surefoot.fails("serve", "absent.gguf", "--port", taken.getsockname()[1])
