"""The stand-in for NVIDIA's driver, as variables for a program's environment. tests/gpu/cuda/settings.h has them."""

import re


class StandIn:
    def __init__(self, build, log):
        borrowed = re.search(r"^SUREFOOT_CUDA_KERNELS_FROM:\w+=(.+)$", (build / "CMakeCache.txt").read_text(), re.M)
        self.library = f"{borrowed[1] if borrowed else build}/cuda/libcuda.so.1"
        self.log = log

    def __call__(self, **settings):
        own = {f"CUDA_STAND_IN_{name.upper()}": value for name, value in (settings | {"log": self.log}).items()}
        return {"SUREFOOT_CUDA_DRIVER": self.library} | own

    def take_log(self):
        """The lines since the last call, none of which may be a complaint."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        assert [line for line in lines if line.startswith("misuse")] == []
        return lines
