"""The NuGet package, as an app's developer gets it. The C# checks that run against it are in the folder dotnet."""

import functools
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tiny_models
import tool_caller
from dotnet_rig import Sdk, confined, from_script, write_examples
from package_user import D3DCOMPILER, MOST_BYTES, ROOT, SPEECH, examples
from tiny_models import EOS, FIRST_BYTE, PIECES, gguf_bytes, reciting_weights
from tiny_onnx import Export
from toy_whisper import Whisper
from toy_whisper import recording as beeps
from wine import WindowsProgram, windows_path

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not (shutil.which("micromamba") or "SUREFOOT_CONDA_DOTNET" in os.environ),
    reason="these need x86-64, and micromamba to get the .NET SDK",
)

CHECKS = Path(__file__).with_name("dotnet")
CLASSES = ["Cancellation", "Chats", "Failures", "Lifetimes", "Models", "Scores", "Speech", "Structured", "UiThread"]
PAGES = ["../README.md", "../bindings/dotnet/README.md", "dotnet.md", "migrating.md"]
EXAMPLES = [example for page in PAGES for example in examples(page, "csharp")]
GREETING = "Hi 🎄!"
GPU_APIS = {"linux-x64": "vulkan cuda", "linux-arm64": "vulkan cuda"}
GPU_APIS |= {"win-x64": "d3d12 vulkan cuda", "win-arm64": "d3d12 vulkan cuda"}


def checks_in(name):
    methods = re.findall(r"^    public static (?:async )?Task (\w+)\(\)", (CHECKS / f"{name}.cs").read_text(), re.M)
    return [f"{name}.{method}" for method in methods]


def thinker():
    """Writes "<think>Hm</think>OK"."""
    opening, closing = FIRST_BYTE + 0xFD, FIRST_BYTE + 0xFE
    script = [opening, *tiny_models.ids_of("Hm")[1:], closing, *tiny_models.ids_of("OK")[1:], EOS]
    following = dict(zip(script, script[1:], strict=False))
    weights = reciting_weights("x")
    weights["output"][:] = 0
    for token in range(len(PIECES)):
        weights["output"][following.get(token, opening), token] = 10
    pieces, types = list(PIECES), [2, 3, 3] + [6] * 256 + [1]
    pieces[opening], pieces[closing], types[opening], types[closing] = "<think>", "</think>", 4, 4
    template = "{{ messages[-1].content }};think={{ enable_thinking }}"
    changes = {"tokenizer.ggml.tokens": pieces, "tokenizer.ggml.token_type": types, "tokenizer.chat_template": template}
    return gguf_bytes(weights, changes)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder of the files that the checks and the guides name."""
    folder = tmp_path_factory.mktemp("files")
    greeter = gguf_bytes(reciting_weights(GREETING))
    files = {
        "model.gguf": greeter,
        "模型 é/בדיקה.gguf": greeter,
        "cut.gguf": greeter[:-1],
        "endless.gguf": gguf_bytes(reciting_weights("abc", endless=True), {"llama.context_length": 2**20}),
        "random.gguf": gguf_bytes(tiny_models.random_weights()),
        "thinker.gguf": thinker(),
        "tool-model.gguf": tool_caller.gguf_bytes(),
        "ggml-base.bin": Whisper().reciting(0, " Hello", 2.3, 2.3, " there", 4).ggml(),
        "meeting.m4a": beeps(5),  # A WAV, since its contents decide the format.
        "cut.wav": beeps(10)[: 44 + 5 * 32000],
        "recording.pcm": beeps(5)[44:],
    }
    files |= {f"phi-3-onnx/{name}": data for name, data in Export(reciting_weights(GREETING)).files().items()}
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def nupkg(package):
    (path,) = package("nuget")
    return path


@pytest.fixture(scope="module")
def dotnet(nupkg, build_dir, tmp_path_factory):
    hidden = [ROOT / "bindings", ROOT / "build/every-variant", build_dir / "lib", build_dir / "bin"]
    return Sdk(tmp_path_factory.mktemp("developer"), nupkg, hidden)


@pytest.fixture(scope="module")
def project(dotnet):
    """The checks' folder, once they are built for any platform."""
    folder = dotnet.copy(CHECKS)
    dotnet("build", folder, "--configuration", "Release")
    return folder


@pytest.fixture(scope="module")
def built(project):
    return project / "bin/Release/net10.0"


@pytest.fixture(scope="module")
def publish(dotnet, project):
    def publish(name, runtime, *properties):
        folder = dotnet.home / name
        # The analyzer for single files, and a launcher for Windows, are packages of their own.
        settings = [f"-p:{each}" for each in (*properties, "EnableSingleFileAnalyzer=false", "RunAnalyzers=false")]
        if not folder.exists():
            dotnet("publish", project, "--runtime", runtime, "--no-self-contained", "--output", folder, *settings)
        return folder

    return publish


@pytest.fixture
def run(dotnet, built, models, tmp_path):
    """Runs checks, or a report whose JSON it returns."""

    def run(*names, app=built, read_only=(), **options):
        prefix = confined(dotnet.hidden, read_only)
        output = dotnet.app(app / "Checks", tmp_path)(models, *names, prefix=prefix, **options).stdout
        return json.loads(output) if output else None

    return run


@pytest.fixture
def gpu(lavapipe):
    return lavapipe.environment() | {"SUREFOOT_DEVICE": "vulkan"}


def assert_ran_from(report, folder, device="vulkan:0"):
    """A GPU shows that the worker started, unless an event says that its driver ran in the app."""
    assert (report["text"], report["speech"], report["device"]) == (GREETING, "Hello there", device)
    assert report["reason"] and "Note in_process" not in report["events"]
    native = [
        file for file in report["files"] if re.search(r"[/\\](libsurefoot|surefoot-|surefoot\.dll)[^/\\]*$", file)
    ]
    assert len(native) >= 3 and all(file.startswith(str(folder)) for file in native), native


def test_the_package_holds_every_back_end_and_depends_on_nothing(nupkg):
    with zipfile.ZipFile(nupkg) as archive:
        sizes = {entry.filename: entry.compress_size for entry in archive.infolist()}
        assert "<dependency " not in archive.read("Surefoot.nuspec").decode()
    assert {"LICENSE", "THIRD_PARTY_NOTICES.md", "README.md", "lib/net10.0/Surefoot.Managed.xml"} <= set(sizes)
    runtimes = {name.split("/")[1] for name in sizes if name.startswith("runtimes/")}
    assert len(runtimes) == len(os.environ.get("SUREFOOT_NUGET_PLATFORMS", "").split() or GPU_APIS)
    for runtime in runtimes:
        folder = f"runtimes/{runtime}/native/"
        files = {name.removeprefix(folder): size for name, size in sizes.items() if name.startswith(folder)}
        tiers = ["dotprod", "i8mm"] if "arm64" in runtime else ["avx2", "avxvnni", "avx512"]
        parts = [
            "worker",
            "wav",
            "reference",
            "cpu-baseline",
            *(f"cpu-{tier}" for tier in tiers),
            *GPU_APIS[runtime].split(),
        ]
        assert {f"surefoot-{part}" for part in parts} <= {name.split(".")[0] for name in files}, runtime
        assert all(re.match("(lib)?surefoot", name) and "twin" not in name for name in files)
        assert sum(files.values()) < MOST_BYTES
        assert (f"notices/{runtime}.txt" in sizes) == runtime.startswith("win")


def test_the_docs_name_the_glibc_that_it_needs(nupkg, tmp_path):
    zipfile.ZipFile(nupkg).extractall(tmp_path)
    listing = subprocess.check_output(["readelf", "--version-info", *tmp_path.glob("runtimes/linux-*/*/*")], text=True)
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing)))
    assert f"| glibc 2.{newest}," in (ROOT / "docs/packages.md").read_text()


@pytest.mark.parametrize("check", [check for name in CLASSES for check in checks_in(name)])
def test_check(run, check):
    run(check)


def test_structs_and_enums_agree_with_the_c_headers(run, tmp_path):
    ours = run("Reports.Layouts")
    headers = "".join((ROOT / f"include/surefoot/{name}.h").read_text() for name in ("status", "surefoot", "speech"))
    headers = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
    structs = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", headers, re.DOTALL))
    del structs["sf_audio_file_options"]
    prefixes = {"SurefootError": "ERROR_", "TimestampDetail": "TIMESTAMPS_", "TokenizeOptions": "TOKENIZE_"}
    prefixes |= {"SampleFormat": "SAMPLES_", "Status": "(?:ERROR_)?", "ToolChoice": "TOOL_CHOICE_"}

    source = """#include <stdio.h>
        #include "surefoot/speech.h"
        #define KIND(x) _Generic(x, int32_t: "Int32", uint32_t: "UInt32", int64_t: "Int64", uint64_t: "UInt64", \\
                                 float: "Single", double: "Double", default: sizeof(x) == 8 ? "Pointer" : "?")
        int main(void) {"""
    expected = []
    for name, body in structs.items():
        start = f"{name.upper()}_INIT" if f"{name.upper()}_INIT" in headers else "{0}"
        source += f"{{ static {name} it = {start};"
        source += 'for (size_t i = 0; i < sizeof it; ++i) printf("%02x", ((unsigned char*)&it)[i]); puts("");'
        for field in re.findall(r"(\w+);", body):
            source += f'printf("{field} %zu %s\\n", offsetof({name}, {field}), KIND(it.{field}));'
        source += "}"
        expected += [ours["structs"][name]["bytes"], *ours["structs"][name]["fields"]]
    for enum, prefix in prefixes.items():
        constants = {short.replace("_", ""): full for full, short in re.findall(rf"(SF_{prefix}(\w+)) =", headers)}
        for member, value in ours["enums"][enum].items():
            if (enum, member) not in {("SurefootError", "Unknown"), ("TokenizeOptions", "None")}:
                source += f'printf("{member} %d\\n", {constants.pop(member.upper())});'
                expected.append(f"{member} {value}")
        assert enum == "Status" or set(constants) <= {"ARGUMENT"}

    subprocess.run(
        ["cc", "-xc", "-", f"-I{ROOT}/include", "-o", tmp_path / "c"], input=f"{source}}}".encode(), check=True
    )
    assert subprocess.check_output([tmp_path / "c"], text=True).splitlines() == expected


@pytest.mark.parametrize("release", sorted(ROOT.glob("tests/compatibility/release-*")), ids=lambda folder: folder.name)
def test_each_release_s_public_members_remain(built, release):
    now = from_script(f"public_names {built}/Surefoot.Managed.dll").splitlines()
    assert set((release / "dotnet.txt").read_text().splitlines()) - set(now) == set()


def test_a_platform_that_it_lacks_gets_a_warning(dotnet, built):
    folder = dotnet.copy(CHECKS, "32-bit")
    assert (
        "SF0001" in dotnet("build", folder, "--runtime", "win-x86", "--no-self-contained", "-p:UseAppHost=false").stdout
    )
    assert "SF0001" not in dotnet("build", folder).stdout


def test_logits_are_those_of_a_forward_pass_in_numpy(run):
    expected = tiny_models.logits_of(tiny_models.random_weights(), [1, 50, 60, 70])[2:]
    # Keys and values are kept in F16, whose steps are a thousandth.
    np.testing.assert_allclose(run("Reports.Logits"), expected, atol=4e-3 * np.abs(expected).max())


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_the_process_may_end_in_the_middle_of_work(run, gpu, device):
    for _ in range(4):
        assert run("Reports.LeaveInTheMiddleOfWork", env=gpu | {"SUREFOOT_DEVICE": device}) >= 2


def test_a_gpu_is_described_and_forgotten(run, gpu, tmp_path):
    report = run("Reports.Gpus", env=gpu)
    assert report["hasGpu"] and report["device"]["Id"] == "vulkan:0" and "llvmpipe" in report["device"]["Name"]
    found = report["device"]["Gpu"]
    assert found["Kind"] == 2 and found["Driver"] and found["TotalBytes"] >= found["FreeBytes"] > 0
    assert not (tmp_path / ".cache/surefoot/verdicts.json").exists()


@pytest.mark.parametrize(("fault", "code"), [("lost:8", "lost"), ("crash:8", "crashed")])
def test_a_stream_goes_on_when_the_gpu_fails(run, faulty, fault, code):
    def on(mode):
        return run(
            "Reports.Run", env=faulty(mode, profile="integrated", validate=False) | {"SUREFOOT_DEVICE": "vulkan"}
        )

    on("none")  # With the checks remembered, the first submission is the prompt's.
    report = on(fault)
    assert (report["text"], report["first"], report["device"][:4]) == (GREETING, "vulkan:0", "cpu:")
    assert f"Failover {code}" in report["events"] and "vulkan:0 failed" in report["reason"]


def test_dotnet_run_finds_the_worker(dotnet, project, built, models, gpu):
    arguments = ("--project", project, "--configuration", "Release", "--no-build", "--", models, "Reports.Run")
    assert_ran_from(json.loads(dotnet("run", *arguments, env=gpu).stdout), built / "runtimes/linux-x64/native")


def test_a_published_app_runs_from_a_read_only_folder(run, publish, gpu):
    app = publish("单 file", "linux-x64", "PublishSingleFile=true")
    assert not list(app.glob("*.dll"))
    assert_ran_from(run("Reports.Run", app=app, read_only=[app], env=gpu), app)


def test_one_file_may_hold_the_native_files_too(run, publish, gpu, tmp_path):
    app = publish("one", "linux-x64", "PublishSingleFile=true", "IncludeNativeLibrariesForSelfExtract=true")
    assert {path.name for path in app.iterdir()} <= {"Checks", "Checks.pdb"}
    assert_ran_from(run("Reports.Run", app=app, read_only=[app], env=gpu), tmp_path)


@pytest.fixture
def without_execute_bits(publish, tmp_path):
    app = Path(shutil.copytree(publish("plain", "linux-x64"), tmp_path / "app"))
    for file in app.glob("*surefoot*"):
        file.chmod(0o644)
    return app


def test_a_worker_needs_no_execute_bit_and_nowhere_to_write(run, without_execute_bits, gpu, tmp_path):
    report = run("Reports.Run", app=without_execute_bits, read_only=[tmp_path], env=gpu)
    assert_ran_from(report, without_execute_bits)


def test_a_missing_library_is_named_with_the_folders_that_lack_it(dotnet, without_execute_bits, models, tmp_path):
    (without_execute_bits / "libsurefoot.so.1").unlink()
    errors = dotnet.app(without_execute_bits / "Checks", tmp_path)(models, "Reports.Run", status=1).stderr
    assert "DllNotFoundException" in errors and "libsurefoot.so.1" in errors and str(without_execute_bits) in errors


@pytest.fixture(scope="module")
def windows(built, wine):
    """Windows' dotnet.exe, and the variables of a Wine."""
    if not (built / "runtimes/win-x64").exists():
        pytest.skip("the package was made without Windows' files")
    # Wine loads no managed assembly without its mscoree, which is disabled so that a new prefix asks for no Mono.
    variables = wine | {"WINEDLLOVERRIDES": wine["WINEDLLOVERRIDES"].replace("mscoree,", "")}
    return Path(from_script("windows_dotnet")), variables | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def test_the_checks_pass_on_windows(windows, built, models, tmp_path):
    errors = WindowsProgram(windows[0], tmp_path, windows[1])(
        built / "Checks.dll", models, *CLASSES, timeout=600
    ).stderr
    assert errors.count("running ") == sum(len(checks_in(name)) for name in CLASSES)


def test_a_windows_process_may_end_in_the_middle_of_work(windows, built, models, tmp_path):
    program = WindowsProgram(windows[0], tmp_path, windows[1])
    result = program(built / "Checks.dll", models, "Reports.LeaveInTheMiddleOfWork", env={"SUREFOOT_DEVICE": "cpu"})
    assert int(result.stdout) >= 2


def test_an_app_published_for_windows_runs_on_direct3d(windows, publish, models, lavapipe, tmp_path):
    if not D3DCOMPILER.exists():
        pytest.skip(f"there is no {D3DCOMPILER}; scripts/direct3d.sh fetches it")
    app = publish("for windows", "win-x64", "UseAppHost=false")
    names = [path.name.lower() for path in app.iterdir()]
    assert len(set(names)) == len(names), "Windows does not tell names apart by their case"
    variables = lavapipe.environment() | {"SUREFOOT_DEVICE": "d3d12"}
    result = WindowsProgram(windows[0], tmp_path, windows[1])(app / "Checks.dll", models, "Reports.Run", env=variables)
    assert_ran_from(json.loads(result.stdout), windows_path(app), "d3d12:0")


@pytest.fixture(scope="module")
def guides(dotnet):
    """The pages' examples, in a project that is made as the guide says."""
    dotnet("new", "console", "-o", "MyApp", "--no-restore")
    folder = dotnet.home / "MyApp"
    dotnet("add", "package", "Surefoot", "--source", "../dist", folder=folder)
    write_examples(folder, EXAMPLES)
    dotnet("build", "-warnaserror", "-p:RunAnalyzers=false", folder=folder)
    return folder / "bin/Debug/net10.0/MyApp"


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_each_example_of_the_guides_runs(dotnet, guides, models, tmp_path, number):
    app = dotnet.app(guides, tmp_path)
    app.home = models
    example = EXAMPLES[number]
    signs = {
        "whisper": " Hello",
        "DeviceCatalog.": "would run on cpu:",
        "JsonSchema": "mood is ",
        "Tools =": "Köln\nOK",
    }
    expected = next((printed for sign, printed in signs.items() if sign in example), GREETING)
    assert expected in " " + app(number).stdout


@pytest.fixture(scope="module")
def assistant(dotnet):
    folder = dotnet.copy(ROOT / "examples/WritingAssistant")
    dotnet("build", folder, "-warnaserror")
    return folder / "bin/Debug/net10.0/WritingAssistant"


def test_the_sample_tells_its_device_and_edits_with_a_real_model(dotnet, assistant, chat_model, tmp_path):
    typed = "device\nformal hey, the meeting's been moved to Friday\nquit\n"
    result = dotnet.app(assistant, tmp_path)(chat_model, stdin=typed, prefix=confined(dotnet.hidden))
    assert re.search(r"runs on cpu:\w+: \w", result.stdout) and "not cuda: " in result.stdout
    assert re.search(r"meeting.*\[\d+ tokens in [\d.]+ s on cpu:", result.stdout, re.DOTALL)


def test_ctrl_c_stops_the_samples_edit_and_not_the_sample(dotnet, assistant, models, tmp_path):
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
    with dotnet.app(assistant, tmp_path).start(models / "endless.gguf", preexec_fn=heed) as process:
        try:
            process.stdin.write(b"fix " + b"x" * 4000 + b"\ndevice\nquit\n")
            process.stdin.flush()
            assert b"abcabc" in process.stdout.read(1000)
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 0 and re.search(rb"\[stopped\]\n> Tiny runs on cpu:", output)


def test_real_speech_is_transcribed(dotnet, built, speech_model, recording, tmp_path):
    (tmp_path / "whisper").symlink_to(speech_model)
    (tmp_path / "speech.wav").symlink_to(recording)
    result = dotnet.app(built / "Checks", tmp_path)(tmp_path, "Reports.RealSpeech", prefix=confined(dotnet.hidden))
    report = json.loads(result.stdout)
    assert report["language"] == "en" and SPEECH in report["text"]
