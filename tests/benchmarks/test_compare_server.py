"""benchmarks/compare_server.py, with a stand-in for llama-server whose times are known."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "benchmarks/compare_server.py"
# Its first token takes 50 ms and the rest as much again. With --short it stops a token early.
PEER = """
import http.server, json, sys, time

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b'HTTP/1.0 200 OK\\r\\n\\r\\n{"status": "ok"}')

    def do_POST(self):
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open("prompts", "a") as log:
            log.write(json.dumps(fields["prompt"]) + "\\n")
        tokens = fields["max_tokens"] - ("--short" in sys.argv)
        usage = {"prompt_tokens": len(fields["prompt"]), "completion_tokens": tokens}
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
        for event in ({"choices": [{}]}, {"usage": usage}):
            time.sleep(0.05)
            self.wfile.write(f"data: {json.dumps(event)}\\n\\n".encode())

if "--help" not in sys.argv:
    with open("arguments", "w") as log:
        log.write(" ".join(sys.argv))
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
"""


def compare(build_dir, model, folder, *options):
    (folder / "peer").write_text(f"#!{sys.executable}{PEER}")
    (folder / "peer").chmod(0o755)
    command = [sys.executable, SCRIPT, model, "./peer", "--surefoot", build_dir / "bin/surefoot", "-t1", "-p20", "-n10"]
    command += ["--clients", "1", "3", "--rounds", "2", "--requests", "1", *options]
    return subprocess.run(command, cwd=folder, env={"HOME": folder}, capture_output=True, text=True, timeout=120)


def test_both_sides_are_timed_in_alternation_on_new_prompts(build_dir, random_model, tmp_path):
    result = compare(build_dir, random_model, tmp_path, "--shared", "5", "--save", "figures.json")
    assert result.stdout.count("\n| 3 | ") == 3, result.stderr
    order = [line.split(", ")[2].partition(":")[0] for line in result.stderr.splitlines() if "3 at once" in line]
    assert order == ["Surefoot", "llama-server", "llama-server", "Surefoot"]
    for clients, sides in json.loads((tmp_path / "figures.json").read_text()).items():
        for figures in sides["llama-server"]:
            assert figures["first_token"] >= 50 and 0 < figures["throughput"] <= int(clients) * 10 / 0.1
    prompts = [tuple(json.loads(line)) for line in (tmp_path / "prompts").read_text().splitlines()]
    assert len(set(prompts)) == len(prompts) == 3 + 2 * (1 + 3) and len({prompt[:5] for prompt in prompts}) == 1
    assert "-t 1 -tb 1 -c 768 -np 3 -ngl 0" in (tmp_path / "arguments").read_text()


def test_a_side_that_does_less_work_is_an_error(build_dir, random_model, tmp_path):
    result = compare(build_dir, random_model, tmp_path, "--peer-args=--short")
    assert result.returncode == 1 and "did not end with the usage" in result.stderr
