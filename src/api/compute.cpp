// The compute API.

#include "surefoot/compute.h"

#include <vector>

#include "api/boundary.h"
#include "compute/ops.h"

struct sf_compute {
  std::shared_ptr<surefoot::compute::Context> context;
  sf_compute_info info;
};

struct sf_tensor {
  surefoot::compute::Array array;
  bool is_const = false;
};

namespace surefoot::api {
namespace {

// The public numbers are fixed for good, so it is the back ends' that must follow.
static_assert(int{SF_BINARY_ADD} == SFP_BINARY_ADD && int{SF_BINARY_SUBTRACT} == SFP_BINARY_SUBTRACT &&
              int{SF_BINARY_MULTIPLY} == SFP_BINARY_MULTIPLY && int{SF_BINARY_DIVIDE} == SFP_BINARY_DIVIDE &&
              int{SF_BINARY_MINIMUM} == SFP_BINARY_MINIMUM && int{SF_BINARY_MAXIMUM} == SFP_BINARY_MAXIMUM);
static_assert(SF_POST_RELU == SFP_POST_RELU + 1 && SF_POST_GELU == SFP_POST_GELU + 1 &&
              SF_POST_SILU == SFP_POST_SILU + 1 && SF_POST_SIGMOID == SFP_POST_SIGMOID + 1 &&
              SF_POST_TANH == SFP_POST_TANH + 1 && SF_POST_AFFINE == SFP_POST_AFFINE + 1 &&
              SF_POST_CLAMP == SFP_POST_CLAMP + 1);

Format format_of_type(sf_type type) {
  if (type != SF_TYPE_F32 && type != SF_TYPE_F16) fail(SF_ERROR_ARGUMENT, "{} is not one of the SF_TYPE_ values", type);
  return type == SF_TYPE_F32 ? Format::kF32 : Format::kF16;
}

std::vector<sfp_post_op> checked_post_ops(const sf_post_op* first, size_t count) {
  if (count > SFP_MAX_POST_OPS) {
    fail(SF_ERROR_LIMIT, "a call takes at most {} post-ops, not {}", int{SFP_MAX_POST_OPS}, count);
  }
  std::vector<sfp_post_op> post_ops;
  for (const sf_post_op& given : required_array(first, count, "post_ops")) {
    if (given.kind < SF_POST_RELU || given.kind > SF_POST_CLAMP) {
      fail(SF_ERROR_ARGUMENT, "{} is not one of the SF_POST_ values", given.kind);
    }
    if (given.kind == SF_POST_CLAMP && !(given.a <= given.b)) {
      fail(SF_ERROR_ARGUMENT, "a clamp needs a <= b, but they are {} and {}", given.a, given.b);
    }
    const bool has_numbers = given.kind == SF_POST_AFFINE || given.kind == SF_POST_CLAMP;
    post_ops.push_back(
        {static_cast<sfp_post_op_kind>(given.kind - 1), has_numbers ? given.a : 0, has_numbers ? given.b : 0});
  }
  return post_ops;
}

template <typename Byte>
std::span<Byte> all_values(const compute::Array& array, Byte* first, size_t bytes, const char* name) {
  if (bytes != array.bytes()) {
    fail(SF_ERROR_ARGUMENT, "a tensor of {} takes {} bytes, not {}", array.spelled(), array.bytes(), bytes);
  }
  return required_array(first, bytes, name);
}

compute::Array& writable(const Held<sf_tensor>& tensor, const char* name) {
  if (tensor->is_const) fail(SF_ERROR_ARGUMENT, "`{}` wraps memory that is only to be read", name);
  return tensor->array;
}

sf_status wrap_memory(sf_compute* compute, sf_type type, const size_t* shape, size_t rank, void* data, bool is_const,
                      sf_tensor** tensor) {
  return attempt([&] {
    sf_tensor*& result = output(tensor, "tensor");
    const Shape checked = compute::checked_shape(required_array(shape, rank, "shape"));
    auto* memory = static_cast<std::byte*>(checked.elements() > 0 ? required(data, "data") : nullptr);
    result =
        handle_to(new sf_tensor{{Held(compute, "compute")->context, checked, format_of_type(type), memory}, is_const});
  });
}

sf_status normalize_tensor(sfp_op_kind kind, const sf_tensor* x, const sf_tensor* gains, const sf_tensor* bias,
                           float epsilon, sf_tensor* out) {
  return attempt([&] {
    compute::norm(kind, Held(x, "x")->array, gains != nullptr ? &Held(gains, "gains")->array : nullptr,
                  bias != nullptr ? &Held(bias, "bias")->array : nullptr, epsilon, writable(Held(out, "out"), "out"));
  });
}

}  // namespace
}  // namespace surefoot::api

using namespace surefoot;
using namespace surefoot::api;

static_assert(offsetof(sf_compute_options, cache_dir) + sizeof(void*) == sizeof(sf_compute_options),
              "no padding at its end");

sf_status sf_compute_create(const sf_compute_options* options, sf_compute** compute) {
  return attempt([&] {
    sf_compute*& result = output(compute, "compute");
    const sf_compute_options given = read_options(options, sf_compute_options SF_COMPUTE_OPTIONS_INIT);
    const DeviceRequest request =
        with_environment({.order = given.device != nullptr ? given.device : "",
                          .strict = given.strict != 0,
                          .threads = given.threads,
                          .numa = numa_policy_named(""),
                          .in_process = flag_or_default(given.in_process),
                          .cache = cache_folder(given.cache_dir != nullptr ? given.cache_dir : "")});
    const auto context = std::make_shared<compute::Context>(request, Events{given.on_event, given.user_data});
    result = handle_to(new sf_compute{context, {sizeof(sf_compute_info), context->device_id().c_str()}});
  });
}

sf_status sf_compute_get_info(const sf_compute* compute, const sf_compute_info** info) {
  return attempt([&] {
    const sf_compute_info*& result = output(info, "info");
    result = &Held(compute, "compute")->info;
  });
}

void sf_compute_free(sf_compute* compute) { free_handle(compute); }

sf_status sf_tensor_create(sf_compute* compute, sf_type type, const size_t* shape, size_t rank, sf_tensor** tensor) {
  return attempt([&] {
    sf_tensor*& result = output(tensor, "tensor");
    const Shape checked = compute::checked_shape(required_array(shape, rank, "shape"));
    result = handle_to(new sf_tensor{{Held(compute, "compute")->context, checked, format_of_type(type)}});
  });
}

sf_status sf_tensor_wrap(sf_compute* compute, sf_type type, const size_t* shape, size_t rank, void* data,
                         sf_tensor** tensor) {
  return wrap_memory(compute, type, shape, rank, data, false, tensor);
}

sf_status sf_tensor_wrap_const(sf_compute* compute, sf_type type, const size_t* shape, size_t rank, const void* data,
                               sf_tensor** tensor) {
  return wrap_memory(compute, type, shape, rank, const_cast<void*>(data), true, tensor);
}

sf_status sf_tensor_write(sf_tensor* tensor, const void* from, size_t bytes) {
  return attempt([&] {
    const Held self(tensor, "tensor");
    compute::Array& array = writable(self, "tensor");
    array.context()->write(array, all_values(array, static_cast<const std::byte*>(from), bytes, "from"));
  });
}

sf_status sf_tensor_read(const sf_tensor* tensor, void* into, size_t bytes) {
  return attempt([&] {
    const Held self(tensor, "tensor");
    const compute::Array& array = self->array;
    array.context()->read(array, all_values(array, static_cast<std::byte*>(into), bytes, "into"));
  });
}

void sf_tensor_free(sf_tensor* tensor) { free_handle(tensor); }

sf_status sf_binary(sf_binary_op op, const sf_tensor* a, const sf_tensor* b, const sf_post_op* post_ops,
                    size_t post_op_count, sf_tensor* out) {
  return attempt([&] {
    if (op < SF_BINARY_ADD || op > SF_BINARY_MAXIMUM)
      fail(SF_ERROR_ARGUMENT, "{} is not one of the SF_BINARY_ values", op);
    compute::binary(static_cast<sfp_binary>(op), Held(a, "a")->array, Held(b, "b")->array,
                    checked_post_ops(post_ops, post_op_count), writable(Held(out, "out"), "out"));
  });
}

sf_status sf_matmul(const sf_tensor* a, const sf_tensor* b, uint32_t flags, const sf_post_op* post_ops,
                    size_t post_op_count, sf_tensor* out) {
  return attempt([&] {
    if (flags > (SF_MATMUL_TRANSPOSE_A | SF_MATMUL_TRANSPOSE_B)) {
      fail(SF_ERROR_ARGUMENT, "the flags {:#x} are not all SF_MATMUL_ values", flags);
    }
    compute::matmul(Held(a, "a")->array, Held(b, "b")->array, flags, checked_post_ops(post_ops, post_op_count),
                    writable(Held(out, "out"), "out"));
  });
}

sf_status sf_softmax(const sf_tensor* x, sf_tensor* out) {
  return attempt([&] { compute::softmax(Held(x, "x")->array, writable(Held(out, "out"), "out")); });
}

sf_status sf_layer_norm(const sf_tensor* x, const sf_tensor* gains, const sf_tensor* bias, float epsilon,
                        sf_tensor* out) {
  return normalize_tensor(SFP_OP_LAYER_NORM, x, gains, bias, epsilon, out);
}

sf_status sf_rms_norm(const sf_tensor* x, const sf_tensor* gains, const sf_tensor* bias, float epsilon,
                      sf_tensor* out) {
  return normalize_tensor(SFP_OP_RMS_NORM, x, gains, bias, epsilon, out);
}
