"""`pull`, and Hugging Face names as models, against a mock hub."""

import fcntl
import json
import resource
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pexpect
import pytest
import tiny_models
import tiny_onnx
from mock_hub import Hub, Proxy, Server, blob_name

NAME = Hub.REPOSITORY
WEIGHTS = tiny_models.reciting_weights("OK")
FOLDER = tiny_models.hugging_face_files(WEIGHTS)
UNNEEDED = dict.fromkeys(["README.md", "pytorch_model.bin", "consolidated.safetensors", "onnx/config.json"], b"unused")
SHARD = "model-00002-of-00002.safetensors"
HALF = len(FOLDER[SHARD]) // 2


@pytest.fixture
def hub(surefoot):
    with Hub(FOLDER | UNNEEDED) as server:
        surefoot.environment |= {"HF_ENDPOINT": server.url, "HF_HUB_OFFLINE": "0"}
        yield server


@pytest.fixture
def cache(tmp_path):
    return tmp_path / ".cache/huggingface/hub/models--acme--tiny"


@pytest.fixture
def incomplete(cache):
    (cache / "blobs").mkdir(parents=True)
    return cache / "blobs" / (blob_name(SHARD, FOLDER[SHARD]) + ".incomplete")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def ranges(hub):
    return [request.headers["Range"] for request in hub.store.requests if request.path.endswith(SHARD)]


def break_off(handler, data):
    handler.send(200, data[:HALF], length=len(data))


def refuse(status, headers=None):
    return lambda handler, *_: handler.send(status, b"no", headers)


def test_needed_files_go_into_the_standard_layout(surefoot, hub, cache):
    report = surefoot.json("pull", NAME)
    snapshot = cache / "snapshots" / hub.commit
    assert (report["path"], report["commit"]) == (str(snapshot), hub.commit)
    assert report["bytes"] == report["downloaded_bytes"] == sum(map(len, FOLDER.values()))
    assert contents(snapshot) == FOLDER
    assert (cache / "refs/main").read_text() == hub.commit
    for path, data in FOLDER.items():
        assert (snapshot / path).readlink() == Path("../../blobs", blob_name(path, data))
    assert sorted(hub.downloads()) == sorted(FOLDER)
    assert not list(cache.rglob("*.incomplete"))


def test_a_name_is_downloaded_once_and_then_needs_no_network(surefoot, hub):
    assert surefoot("generate", NAME, "-p", "x").stdout == "OK\n"
    hub.requests.clear()
    assert surefoot("generate", NAME, "-p", "x").stdout == "OK\n"
    assert "offline" in surefoot("pull", NAME, env={"HF_HUB_OFFLINE": "true"}).stderr
    assert hub.requests == []


def test_a_folder_of_a_repository_comes_alone(surefoot, hub, cache):
    hub.files |= {f"{folder}/{path}": data for folder in ("sub/one", "sub/one-more") for path, data in FOLDER.items()}
    assert surefoot("generate", f"{NAME}/sub/one", "-p", "x").stdout == "OK\n"
    assert sorted(hub.downloads()) == sorted(f"sub/one/{path}" for path in FOLDER)
    report = surefoot.json("pull", f"{NAME}/sub/one/", env={"HF_HUB_OFFLINE": 1})
    assert report["path"] == str(cache / "snapshots" / hub.commit / "sub/one")
    assert surefoot.json("inspect", f"{NAME}/sub/one")["name"] == f"{NAME}/sub/one"
    assert "has no folder sub/two" in surefoot.fails("pull", f"{NAME}/sub/two")


def test_a_mistyped_path_in_a_local_folder_is_not_sent_to_the_hub(surefoot, hub, tmp_path):
    (tmp_path / "models/phi").mkdir(parents=True)
    assert "models/phi/typo" in surefoot.fails("generate", "models/phi/typo", "-p", "x")
    assert hub.requests == []


def test_pull_updates_only_what_changed(surefoot, hub):
    old = surefoot.json("pull", NAME)
    assert "up to date" in surefoot("pull", NAME).stderr
    hub.files["chat_template.jinja"] = b"new {{ messages[0].content }}"
    hub.requests.clear()
    assert surefoot.json("pull", NAME)["path"] != old["path"]
    assert hub.downloads() == ["chat_template.jinja"]
    assert tiny_models.text_of(surefoot.json("generate", NAME, "-p", "x")["prompt_tokens"]).strip() == "new x"


def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(surefoot, hub):
    hub.files["config.json"] = hub.files["config.json"].replace(b'"llama"', b'"mamba"')
    assert "mamba" in surefoot.fails("generate", NAME, "-p", "x")
    assert not [path for path in hub.downloads() if "safetensors" in path]
    assert surefoot("pull", NAME).stderr.count("warning: this model will not run") == 1
    assert SHARD in hub.downloads()


def test_an_onnx_graph_is_judged_before_its_data_is_downloaded(surefoot, hub):
    export = tiny_onnx.Export(WEIGHTS)
    hub.files |= {f"good/{name}": data for name, data in export.files().items()}
    export.node("blk.0.Sigmoid").op = "Tanh"
    export.initializers["spare"] = export.initializers["cos"]  # So that the two share no data.
    hub.files |= {f"bad/{name}": data for name, data in export.files().items()}
    assert 'of type "Tanh"' in surefoot.fails("generate", f"{NAME}/bad", "-p", "x")
    assert "bad/model.onnx" in hub.downloads() and "bad/model.onnx.data" not in hub.downloads()
    assert 'of type "Tanh"' in surefoot("pull", f"{NAME}/bad").stderr
    assert "warning" not in surefoot("pull", f"{NAME}/good").stderr
    assert surefoot("generate", f"{NAME}/good", "-p", "x").stdout == "OK\n"


def test_a_pasted_address_is_a_name(surefoot, hub):
    assert surefoot.json("pull", f"https://huggingface.co/{NAME}")["repository"] == NAME
    assert surefoot("generate", f"hf.co/{NAME}", "-p", "x").stdout == "OK\n"


def test_a_failed_update_leaves_the_old_model_in_use(surefoot, hub):
    surefoot("pull", NAME)
    hub.files[SHARD] = b"newer"
    hub.faults[SHARD] = [refuse(403)]
    assert "403" in surefoot.fails("pull", NAME)
    assert surefoot("generate", NAME, "-p", "x", env={"HF_HUB_OFFLINE": 1}).stdout == "OK\n"


@pytest.mark.parametrize("path", [SHARD, "chat_template.jinja"])
def test_half_a_model_is_never_taken_for_whole(surefoot, hub, path):
    hub.faults[path] = [refuse(403)]
    surefoot.fails("pull", NAME)
    assert "no whole copy" in surefoot.fails("generate", NAME, "-p", "x", env={"HF_HUB_OFFLINE": 1})
    assert surefoot("generate", NAME, "-p", "x").stdout == "OK\n"


@pytest.mark.parametrize("damage", [Path.unlink, lambda blob: blob.write_bytes(b"cut")])
def test_a_lost_or_cut_blob_is_fetched_again(surefoot, hub, damage):
    snapshot = Path(surefoot.json("pull", NAME)["path"])
    damage((snapshot / "chat_template.jinja").resolve())
    surefoot("inspect", NAME)
    assert contents(snapshot) == FOLDER


def test_gguf_names_choose_one_model(surefoot, hub):
    first, second = tiny_models.split_gguf_bytes(tiny_models.reciting_weights("2P"))
    hub.files = {
        "tiny #1 é.Q4_K_M.gguf": tiny_models.gguf_bytes(WEIGHTS),
        "Q8_0/tiny-Q8_0-00001-of-00002.gguf": first,
        "Q8_0/tiny-Q8_0-00002-of-00002.gguf": second,
        "mmproj-Q8_0.gguf": b"unused",
    }
    assert surefoot("generate", f"{NAME}:q8_0", "-p", "x").stdout == "2P\n"
    assert surefoot("generate", NAME, "-p", "x").stdout == "OK\n"
    assert sorted(hub.downloads()) == sorted(set(hub.files) - {"mmproj-Q8_0.gguf"})
    assert "has no Q4_K; it has Q8_0, Q4_K_M\n" in surefoot.fails("pull", f"{NAME}:Q4_K")


def test_a_variant_in_an_older_snapshot_still_works_offline(surefoot, hub):
    hub.files = {"a-Q4_0.gguf": b"four", "a-Q8_0.gguf": b"eight"}
    old = surefoot.json("pull", f"{NAME}:Q4_0")["path"]
    hub.files["README.md"] = b"new"
    surefoot("pull", f"{NAME}:Q8_0")
    assert surefoot.json("pull", f"{NAME}:Q4_0", env={"HF_HUB_OFFLINE": 1})["path"] == old


def test_local_paths_come_before_names(surefoot, hub, greeter, tmp_path):
    (tmp_path / "acme").mkdir()
    (tmp_path / NAME).symlink_to(greeter)
    assert surefoot("generate", NAME, "-p", "x").stdout == "Hi 🎄!\n"
    for mistyped in ("models/foo.gguf", "./models/foo", "a/b/c.gguf", "foo"):
        assert mistyped in surefoot.fails("inspect", mistyped)
    assert hub.requests == []
    assert "no file or folder models/foo, and" in surefoot.fails("inspect", "models/foo")


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"XDG_CACHE_HOME": "x"}, "x/huggingface/hub"),
        ({"XDG_CACHE_HOME": "x", "HF_HOME": "~/模型"}, "模型/hub"),
        ({"HF_HOME": "h", "HF_HUB_CACHE": "c"}, "c"),
        ({"HF_HOME": "", "HF_HUB_ETAG_TIMEOUT": 1500000000}, ".cache/huggingface/hub"),
    ],
)
def test_variables_place_the_cache(surefoot, hub, tmp_path, variables, folder):
    assert Path(surefoot.json("pull", NAME, env=variables)["path"]).parents[2] == tmp_path / folder


def test_a_cache_without_links_holds_the_files_themselves(surefoot, hub, cache):
    snapshot = Path(surefoot.json("pull", NAME, env={"HF_HUB_DISABLE_SYMLINKS": 1})["path"])
    assert contents(snapshot) == FOLDER
    assert contents(cache / "blobs") == {}
    assert surefoot.json("pull", NAME)["downloaded_bytes"] == 0


def test_an_update_without_links_downloads_only_what_changed(surefoot, hub):
    surefoot.environment["HF_HUB_DISABLE_SYMLINKS"] = "1"
    old = surefoot.json("pull", NAME)["path"]
    hub.files["chat_template.jinja"] = b"new"
    hub.requests.clear()
    new = surefoot.json("pull", NAME)["path"]
    assert hub.downloads() == ["chat_template.jinja"]
    assert (contents(old), contents(new)) == (FOLDER, FOLDER | {"chat_template.jinja": b"new"})
    assert Path(old, SHARD).samefile(Path(new, SHARD))


def test_a_redirect_may_be_relative_and_keeps_its_spelling(surefoot, hub):
    signed = "/signed/a%2Fb%20c?policy=x%3D~_-&name=a%3B+b*"
    seen = []

    def answer(handler):
        if not handler.path.startswith("/signed"):
            return hub.route(handler)
        seen.append((handler.path, handler.headers["Authorization"]))
        return hub.serve_file(handler, "config.json")

    hub.answer = answer
    hub.faults["config.json"] = [refuse(307, {"Location": signed}), refuse(308, {"Location": "other?a=b#c"})]
    assert contents(surefoot.json("pull", NAME, env={"HF_TOKEN": "hf_a"})["path"]) == FOLDER
    assert seen == [(signed, "Bearer hf_a"), ("/signed/other?a=b", "Bearer hf_a")]


@pytest.mark.parametrize(
    "wait", [lambda: "2", lambda: formatdate(time.time() + 4, usegmt=True)], ids=["seconds", "date"]
)
def test_the_server_says_how_long_to_wait(surefoot, hub, wait):
    times = []

    def busy(handler, _):
        times.append(time.monotonic())
        handler.send(429, headers={"Retry-After": wait()})

    def ready(handler, data):
        times.append(time.monotonic())
        handler.send_file(data)

    hub.faults[SHARD] = [busy, ready]
    surefoot("pull", NAME)
    assert times[1] - times[0] >= 2


def test_names_that_mean_something_else_on_windows_are_never_written(surefoot, hub, tmp_path):
    names = ["..\\a-Q4_0.gguf", "a:b-Q4_0.gguf", "NUL.Q4_0.gguf", "com1/a-Q4_0.gguf", "a./b-Q4_0.gguf", "a?-Q4_0.gguf"]
    hub.files = dict.fromkeys(names, b"four")
    assert "holds no model" in surefoot.fails("pull", NAME)
    assert contents(tmp_path) == {}


def test_a_broken_connection_is_resumed(surefoot, hub):
    hub.faults[SHARD] = [refuse(503), break_off]
    assert contents(surefoot.json("pull", NAME)["path"]) == FOLDER
    assert ranges(hub) == [None, None, f"bytes={HALF}-"]


def test_a_silent_server_is_tried_again(surefoot, hub):
    over = threading.Event()
    hub.faults[SHARD] = [lambda *_: over.wait(60)]
    assert "trying again" in surefoot("pull", NAME, env={"HF_HUB_DOWNLOAD_TIMEOUT": 1}).stderr
    assert len(ranges(hub)) == 2
    over.set()


@pytest.mark.parametrize(
    ("earlier", "faults", "expected"),
    [
        (FOLDER[SHARD][:HALF], [], [f"bytes={HALF}-"]),
        (FOLDER[SHARD][:HALF], [lambda handler, data: handler.send(200, data)], [f"bytes={HALF}-"]),
        (b"x" * HALF, [], [f"bytes={HALF}-", None]),
        (FOLDER[SHARD], [], []),
        (FOLDER[SHARD] + b"x", [], [None]),
    ],
    ids=["half", "range ignored", "damaged", "all there", "too long"],
)
def test_an_earlier_download_is_taken_up(surefoot, hub, incomplete, earlier, faults, expected):
    incomplete.write_bytes(earlier)
    hub.faults[SHARD] = list(faults)
    assert contents(surefoot.json("pull", NAME)["path"]) == FOLDER
    assert ranges(hub) == expected


def test_retries_end(surefoot, hub):
    hub.faults[SHARD] = [lambda handler, data: handler.send(200, data[:HALF])] * 9
    assert f"only {HALF} of the {len(FOLDER[SHARD])} bytes" in surefoot.fails("pull", NAME)
    assert len(ranges(hub)) == 5


@pytest.mark.parametrize("path", [SHARD, "config.json"])
@pytest.mark.parametrize(("alter", "cause"), [(lambda data: data[::-1], "damaged"), (lambda data: data + b"x", "more")])
def test_wrong_bytes_never_enter_the_cache(surefoot, hub, cache, path, alter, cause):
    hub.faults[path] = [lambda handler, data: handler.send(200, alter(data))]
    message = surefoot.fails("pull", NAME)
    assert path in message and cause in message
    assert not (cache / "blobs" / blob_name(path, FOLDER[path])).exists()
    assert contents(surefoot.json("pull", NAME)["path"]) == FOLDER


@pytest.mark.parametrize("source", ["variable", "file"])
def test_the_token_goes_to_the_hub_alone(surefoot, hub, tmp_path, source):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfhf_file\r\n")
    surefoot("pull", NAME, env={"HF_HOME": tmp_path, "HF_TOKEN": "hf_variable\n" if source == "variable" else None})
    assert {request.headers["Authorization"] for request in hub.requests} == {f"Bearer hf_{source}"}
    assert {request.headers["Authorization"] for request in hub.store.requests} == {None}


def test_the_token_does_not_follow_a_listing_to_another_origin(surefoot, hub):
    with Server(hub.route) as mirror:
        surefoot("pull", NAME, env={"HF_ENDPOINT": mirror.url + "/", "HF_TOKEN": "hf_secret"})
    assert {request.headers["Authorization"] for request in hub.requests} == {None}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"path": "../../../../escaped-Q4_0.gguf"}, "holds no model"),
        ({"lfs": {"oid": "../../../escaped"}}, "not a hash"),
        ({"lfs": {"oid": "*" * 64}}, "gated"),
        ({"size": 1 << 60}, "not enough disk space"),
        ({"size": "big"}, "not the JSON"),
    ],
)
def test_a_bad_listing_is_refused_before_any_download(surefoot, hub, tmp_path, edit, cause):
    hub.files = {"a-Q4_0.gguf": b"four"}
    hub.edit_entry = lambda entry: entry | edit
    assert cause in surefoot.fails("pull", NAME)
    assert contents(tmp_path) == {}
    assert hub.downloads() == []


def test_an_index_can_name_only_listed_files(surefoot, hub):
    hub.files["model.safetensors.index.json"] = json.dumps({"weight_map": {"a": "../../x.safetensors"}}).encode()
    assert "../../x.safetensors, which the repository lacks" in surefoot.fails("pull", NAME)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda handler: handler.send(200, b"<html>Sign in to the hotel's network</html>"), "not the JSON"),
        (lambda handler: handler.send(200, b'{"sha": "../../escaped"}'), "not a hash"),
        (lambda handler: handler.send(200, b"[" * 100_000 + b"]" * 100_000), "not the JSON"),
        (lambda handler: handler.send(302, headers={"Location": handler.path}), "redirects"),
        (refuse(302, {"Location": "file:///config.json"}), "not an http address"),
        (refuse(401), "has no model acme/tiny. If it is private, set HF_TOKEN"),
        (refuse(403, {"X-Error-Code": "GatedRepo"}), "acme/tiny is gated: ask for access at"),
        (refuse(400, {"X-Error-Message": "a\x1b[2Jb"}), "400: a\\u001b[2Jb"),
    ],
)
def test_a_refusal_names_its_cause(surefoot, hub, answer, cause):
    hub.answer = answer
    assert cause in surefoot.fails("pull", NAME)


def test_a_full_disk_keeps_what_was_written(surefoot, hub, incomplete):
    hub.files = FOLDER | {"model.safetensors": FOLDER[SHARD]}
    message = surefoot.fails("pull", NAME, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (HALF, HALF)))
    assert "cannot write" in message and "run this again to resume" in message
    assert incomplete.read_bytes() == FOLDER[SHARD][:HALF]


def test_two_pulls_at_once_download_each_file_once(surefoot, hub, cache):
    locks = cache.parent / ".locks" / cache.name
    locks.mkdir(parents=True)
    with (locks / (blob_name("config.json", FOLDER["config.json"]) + ".lock")).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pulls = [surefoot.start("pull", NAME) for _ in range(2)]
        for pull in pulls:
            assert any(b"waiting for another process" in line for line in pull.stderr)
    for pull in pulls:
        assert contents(pull.communicate(timeout=60)[0].decode().strip()) == FOLDER
        assert pull.returncode == 0
    assert sorted(hub.downloads()) == sorted(FOLDER)


def test_a_proxy_is_used_unless_the_host_is_exempt(surefoot, hub):
    with Proxy(hub) as proxy:
        surefoot("pull", NAME, env={"http_proxy": proxy.url})
        count = len(proxy.requests)
        assert count == len(hub.requests) + len(hub.store.requests)
        surefoot("pull", NAME, env={"http_proxy": proxy.url, "NO_PROXY": "127.0.0.1"})
        assert len(proxy.requests) == count


def test_tls_needs_a_trusted_certificate_and_goes_through_a_proxy(surefoot, tmp_path):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", "key.pem", "-out", "ca.pem"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with Hub(FOLDER, tls) as hub, Proxy(hub) as proxy:
        surefoot.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HTTPS_PROXY": proxy.url}
        assert "SSL_CERT_FILE" in surefoot.fails("pull", NAME)
        for variable in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"):
            assert contents(surefoot.json("pull", NAME, env={variable: "ca.pem"})["path"]) == FOLDER
        assert {request.path for request in proxy.requests} == {hub.address, hub.store.address}
        with Server(hub.route) as plain:
            hub.answer = refuse(302, {"Location": plain.url})
            assert "not an https address" in surefoot.fails("pull", NAME, env={"SSL_CERT_FILE": "ca.pem"})
        assert plain.requests == []


@pytest.mark.parametrize("disabled", ["0", "1"])
def test_a_terminal_shows_a_progress_bar(surefoot, hub, disabled):
    def slowly(handler, data):
        time.sleep(0.4)
        break_off(handler, data)

    hub.faults[SHARD] = [slowly]
    variables = surefoot.environment | {"HF_HUB_DISABLE_PROGRESS_BARS": disabled}
    screen = pexpect.spawn(str(surefoot.path), ["pull", NAME], env=variables, dimensions=(24, 120)).read().decode()
    assert "is downloaded" in screen
    assert (f"{SHARD} [" in screen and "%" in screen) == (disabled == "0")
