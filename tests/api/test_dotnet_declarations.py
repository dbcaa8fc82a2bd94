"""The .NET binding declares what the headers do. This needs no SDK; tests/packages compares the compiled layouts."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INTEROP = ROOT / "bindings/dotnet/Interop"
HEADERS = "".join((ROOT / f"include/surefoot/{name}.h").read_text() for name in ("surefoot", "speech"))
HEADERS = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)


def test_each_struct_has_the_headers_fields_in_order():
    def fields(source):
        structs = re.findall(r"struct (sf_\w+)(?:\(\))?\s+\{(.*?)\}", source, re.DOTALL)
        return {name: re.findall(r"(\w+)(?: = .*)?;", body) for name, body in structs}

    theirs = fields(HEADERS)
    del theirs["sf_audio_file_options"]
    assert fields((INTEROP / "Structs.cs").read_text()) == theirs


def test_each_function_takes_as_many_arguments_as_the_headers():
    def commas(source):
        return {(name, arguments.count(",")) for name, arguments in re.findall(r"(sf_\w+)\(([^)]*)\);", source)}

    ours = commas((INTEROP / "Native.cs").read_text())
    assert ours and ours - commas(HEADERS) == set()
