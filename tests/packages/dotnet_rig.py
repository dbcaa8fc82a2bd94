"""Builds and runs .NET apps outside the checkout, against a NuGet package alone."""

import re
import shutil
import subprocess
from pathlib import Path

from package_user import ROOT, User
from program import Program

SOURCES = '<configuration><packageSources><clear/><add key="dist" value="{}"/></packageSources></configuration>'


def from_script(command):
    """The output of a command that uses scripts/dotnet.sh, which installs what it lacks."""
    script = f'root=$0; source "$root/scripts/common.sh"; source "$root/scripts/dotnet.sh"; {command}'
    return subprocess.run(["bash", "-euc", script, ROOT], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def confined(hidden=(), read_only=()):
    """A prefix for a command, which then sees mounts of its own. They bind root too, as a file's mode would not."""
    user = User(Path(), hidden, hub_cache=None)
    for folder in read_only:
        user.make_read_only(folder)
    return ["unshare", *user.arguments_for('exec "$@"'), "bash"]


class Sdk:
    """`home` becomes that of a developer who has one package, and sees none of the `hidden` folders."""

    def __init__(self, home, package, hidden):
        self.home = home
        self.hidden = hidden
        variables = dict(line.split("=", 1) for line in from_script("prepare_dotnet; env -0").split("\0") if line)
        self.variables = {name: value for name, value in variables.items() if re.match("DOTNET_|MSB|NuGet|UseSh", name)}
        self.variables["DOTNET_CLI_HOME"] = str(home)
        (home / "dist").mkdir()
        shutil.copy(package, home / "dist")
        (home / "nuget.config").write_text(SOURCES.format(home / "dist"))

    def app(self, path, home):
        program = Program(path, home)
        (home / "tmp").mkdir(exist_ok=True)
        program.environment |= self.variables | {"TMPDIR": str(home / "tmp")}
        return program

    def __call__(self, *arguments, folder=None, **options):
        dotnet = self.app(Path(self.variables["DOTNET_ROOT"]) / "dotnet", self.home)
        dotnet.home = folder or self.home
        return dotnet(*arguments, prefix=confined(self.hidden), timeout=600, **options)

    def copy(self, project, name=None):
        """A project of the checkout's, at the same depth, without what a build there has left."""
        target = self.home / project.parent.name / (name or project.name)
        return Path(shutil.copytree(project, target, ignore=shutil.ignore_patterns("bin", "obj")))


def write_examples(project, sources):
    """One program, whose argument is the number of the example to run. Each finds `model` and `chat` ready."""
    for number, example in enumerate(sources):
        directives = re.findall(r"^using [\w.]+;\n", example, re.MULTILINE)
        body = example[len("".join(directives)) :]
        method = f"public static async Task Run{number}() {{\n{body}\n}}"
        header = "".join({*directives, "using Surefoot;\n"})
        (project / f"Example{number}.cs").write_text(f"{header}static partial class Examples {{ {method} }}")
    (project / "Program.cs").write_text("""
        using Surefoot;
        Console.OutputEncoding = new System.Text.UTF8Encoding(false);
        Examples.model = await LanguageModel.LoadAsync("model.gguf");
        Examples.chat = Examples.model.CreateChat();
        await (Task)typeof(Examples).GetMethod($"Run{args[0]}")!.Invoke(null, null)!;
        static partial class Examples {
            public static LanguageModel model = null!;
            public static ChatSession chat = null!;
        }
    """)
