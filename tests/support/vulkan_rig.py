"""A software Vulkan driver and the validation layer, as variables for a program's environment."""

import json
import os
import platform
import queue
import threading
from pathlib import Path

SETTINGS = Path(__file__).resolve().parents[1] / "gpu/vk_layer_settings.txt"

# For a run of the conformance suite that is not about formats: floats, a small block and a large one.
FEW_FORMATS = {"SUREFOOT_TEST_FORMATS": "F16 Q4_1 Q6_K"}


class Lavapipe:
    """The driver, loader and layer that are installed under `prefix`."""

    def __init__(self, prefix, shader_cache):
        self.prefix = prefix
        self.shader_cache = shader_cache
        self.manifest = prefix / f"share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
        self.layers = prefix / "share/vulkan/explicit_layer.d"

    def missing(self):
        if not self.manifest.exists():
            return f"no lavapipe at {self.manifest}"
        if not (self.layers / "VkLayer_khronos_validation.json").exists():
            return f"no validation layer in {self.layers}"
        return None

    def library(self):
        return json.loads(self.manifest.read_text())["ICD"]["library_path"]

    def environment(self, manifest=None):
        variables = {
            "VK_ICD_FILENAMES": str(manifest or self.manifest),
            "VK_LAYER_PATH": str(self.layers),
            "NODEVICE_SELECT": "1",  # Turns off Mesa's implicit layer.
            "MESA_SHADER_CACHE_DIR": str(self.shader_cache),
            # lavapipe leaks, and is unloaded by the time that a suppression could name it. The layer reports the
            # Vulkan objects that a program leaks.
            "LSAN_OPTIONS": "detect_leaks=0",
        }
        if self.prefix != Path("/usr"):
            variables["LD_LIBRARY_PATH"] = str(self.prefix / "lib")
        return variables


class ValidationLog:
    """Collects the layer's messages through a named pipe, since each new instance would empty a plain file."""

    MARK = b"\0\n"

    def __init__(self, folder):
        self.pipe = folder / "messages"
        self.settings = folder / SETTINGS.name
        self.settings.write_text(f"{SETTINGS.read_text()}khronos_validation.log_filename = {self.pipe}\n")
        self.batches = queue.Queue()

    def __enter__(self):
        os.mkfifo(self.pipe)
        threading.Thread(target=self.collect, daemon=True).start()
        self.writer = self.pipe.open("wb", buffering=0)
        return self

    def __exit__(self, *_):
        self.writer.close()

    def collect(self):
        batch = []
        with self.pipe.open("rb") as reader:
            for line in reader:
                batch.append(line.removesuffix(self.MARK))
                if line.endswith(self.MARK):
                    self.batches.put(b"".join(batch).decode(errors="replace"))
                    batch.clear()

    def take(self):
        """All that was written since the last call."""
        self.writer.write(self.MARK)
        return self.batches.get(timeout=60)

    def environment(self):
        return {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "VK_LAYER_SETTINGS_PATH": str(self.settings)}
