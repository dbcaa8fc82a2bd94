"""compute.h through ctypes, over NumPy's arrays."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_float, c_int32, c_size_t, c_uint32, c_void_p

import numpy as np

TYPES = [np.float32, np.float16]
BINARY_OPS = ["add", "subtract", "multiply", "divide", "minimum", "maximum"]
POST_OPS = ["relu", "gelu", "silu", "sigmoid", "tanh", "affine", "clamp"]


class Event(ctypes.Structure):
    _fields_ = [("size", c_size_t), *((name, c_char_p) for name in ("kind", "code", "device", "reason"))]


OnEvent = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Event))


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("device", c_char_p),
        ("threads", c_int32),
        ("strict", c_int32),
        ("on_event", OnEvent),
        ("user_data", c_void_p),
        ("in_process", c_int32),
        ("cache_dir", ctypes.c_char_p),
    ]


class PostOp(ctypes.Structure):
    _fields_ = [("kind", c_int32), ("a", c_float), ("b", c_float)]


class ComputeError(Exception):
    pass


def handle_of(tensor):
    return tensor and tensor.handle


def array_of(kind, items):
    return (kind * len(items))(*items), c_size_t(len(items))


def post_op_array(post_ops):
    return array_of(PostOp, [PostOp(1 + POST_OPS.index(name), a, b) for name, a, b in post_ops])


class Compute:
    def __init__(self, library, device, strict=True):
        self.library = ctypes.CDLL(library)
        self.library.sf_last_error.restype = c_char_p
        self.fallbacks = []
        self.tensors = []
        self.handle = c_void_p()
        self.on_event = OnEvent(self.record)
        options = Options(ctypes.sizeof(Options), device.encode(), 3, strict, self.on_event)
        self.call("sf_compute_create", byref(options), byref(self.handle))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.free_tensors()
        self.library.sf_compute_free(self.handle)

    def record(self, _, event):
        if event[0].kind == b"fallback":
            self.fallbacks.append({"code": event[0].code.decode(), "reason": event[0].reason.decode()})

    def call(self, name, *arguments):
        if getattr(self.library, name)(*arguments) != 0:
            raise ComputeError(self.library.sf_last_error().decode())

    def free_tensors(self):
        while self.tensors:
            self.library.sf_tensor_free(self.tensors.pop().handle)

    def binary(self, op, a, b, out, post_ops=()):
        self.call("sf_binary", BINARY_OPS.index(op), a.handle, b.handle, *post_op_array(post_ops), out.handle)

    def matmul(self, a, b, out, flags=0, post_ops=()):
        self.call("sf_matmul", a.handle, b.handle, c_uint32(flags), *post_op_array(post_ops), out.handle)

    def softmax(self, x, out):
        self.call("sf_softmax", x.handle, out.handle)

    def norm(self, name, x, gains, bias, epsilon, out):
        self.call(f"sf_{name}", x.handle, handle_of(gains), handle_of(bias), c_float(epsilon), out.handle)


class Tensor:
    """Starts as a copy of `values`, on the device or in wrapped memory."""

    def __init__(self, compute, values, wrapped):
        self.compute = compute
        self.start = values
        self.memory = np.array(values, order="C")
        self.handle = c_void_p()
        description = (compute.handle, TYPES.index(values.dtype), *array_of(c_size_t, values.shape))
        data = c_void_p(self.memory.ctypes.data)
        if wrapped:
            compute.call("sf_tensor_wrap", *description, data, byref(self.handle))
        else:
            compute.call("sf_tensor_create", *description, byref(self.handle))
        compute.tensors.append(self)
        if not wrapped:
            compute.call("sf_tensor_write", self.handle, data, c_size_t(values.nbytes))

    def read(self):
        values = np.empty_like(self.memory)
        self.compute.call("sf_tensor_read", self.handle, c_void_p(values.ctypes.data), c_size_t(values.nbytes))
        return values
