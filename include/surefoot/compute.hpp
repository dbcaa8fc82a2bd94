// Tensor work for C++20: header-only classes over compute.h, which says what each call means. The conventions of
// surefoot.hpp hold here too. An exception from the event callback is thrown once the call has run, and so after its
// result has been stored.
#ifndef SUREFOOT_COMPUTE_HPP
#define SUREFOOT_COMPUTE_HPP

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "compute.h"
#include "surefoot.hpp"

namespace surefoot::inline v1 {

enum class Type : sf_type { kF32 = SF_TYPE_F32, kF16 = SF_TYPE_F16 };

enum class BinaryOp : sf_binary_op {
  kAdd = SF_BINARY_ADD,
  kSubtract = SF_BINARY_SUBTRACT,
  kMultiply = SF_BINARY_MULTIPLY,
  kDivide = SF_BINARY_DIVIDE,
  kMinimum = SF_BINARY_MINIMUM,
  kMaximum = SF_BINARY_MAXIMUM
};

using PostOp = sf_post_op;

namespace post {

inline constexpr PostOp relu{SF_POST_RELU, 0, 0};
inline constexpr PostOp gelu{SF_POST_GELU, 0, 0};
inline constexpr PostOp silu{SF_POST_SILU, 0, 0};
inline constexpr PostOp sigmoid{SF_POST_SIGMOID, 0, 0};
inline constexpr PostOp tanh{SF_POST_TANH, 0, 0};
constexpr PostOp affine(float scale, float shift) { return {SF_POST_AFFINE, scale, shift}; }
constexpr PostOp clamp(float low, float high) { return {SF_POST_CLAMP, low, high}; }

}  // namespace post

struct ComputeOptions {
  std::optional<std::string> device{};
  int32_t threads = 0;
  bool strict = false;
  EventCallback on_event{};
  std::optional<bool> in_process{};
  std::optional<std::string> cache_dir{};
};

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  std::vector<PostOp> post_ops{};
};

class Tensor;

struct NormOptions {
  const Tensor* gains = nullptr;
  const Tensor* bias = nullptr;
  float epsilon = 1e-5F;
};

inline void binary(BinaryOp op, const Tensor& a, const Tensor& b, Tensor& out,
                   const std::vector<PostOp>& post_ops = {});
inline void matmul(const Tensor& a, const Tensor& b, Tensor& out, const MatmulOptions& options = {});
inline void softmax(const Tensor& x, Tensor& out);
inline void layer_norm(const Tensor& x, Tensor& out, const NormOptions& options = {});
inline void rms_norm(const Tensor& x, Tensor& out, const NormOptions& options = {});

namespace detail {

// What a context shares with its tensors. Calls take turns, so that each gets its own callback's exception.
struct ComputeCalls {
  Callbacks callbacks;
  std::mutex mutex;

  template <class Call>
  void make(const Call& call) {
    const std::scoped_lock lock(mutex);
    callbacks.finish(call());
  }
};

}  // namespace detail

class Compute {
 public:
  explicit Compute(const ComputeOptions& options = {}) : calls_(std::make_shared<detail::ComputeCalls>()) {
    calls_->callbacks.on_event = options.on_event;
    sf_compute_options raw = SF_COMPUTE_OPTIONS_INIT;
    raw.device = detail::c_string(options.device);
    raw.threads = options.threads;
    raw.strict = options.strict ? 1 : 0;
    if (options.in_process) raw.in_process = *options.in_process ? 1 : 0;
    raw.cache_dir = detail::c_string(options.cache_dir);
    raw.on_event = detail::Callbacks::event;
    raw.user_data = &calls_->callbacks;
    calls_->make([&] {
      sf_compute* compute = nullptr;
      const sf_status status = sf_compute_create(&raw, &compute);
      handle_.reset(compute);
      return status;
    });
  }

  // Lives as long as the context.
  [[nodiscard]] const sf_compute_info& info() const {
    const sf_compute_info* info = nullptr;
    detail::check(sf_compute_get_info(get(), &info));
    return *info;
  }

  [[nodiscard]] sf_compute* get() const noexcept { return handle_.get(); }

 private:
  friend class Tensor;

  std::shared_ptr<detail::ComputeCalls> calls_;
  detail::Owned<sf_compute, sf_compute_free> handle_;
};

// The ranges that it takes hold its values in its own type: floats for F32, two-byte values for F16, or bytes for
// either.
class Tensor {
 public:
  // Zeros, on the device.
  Tensor(const Compute& compute, Type type, std::vector<size_t> shape) : type_(type), shape_(std::move(shape)) {
    open(compute, [&](sf_tensor** tensor) {
      return sf_tensor_create(compute.get(), static_cast<sf_type>(type_), shape_.data(), shape_.size(), tensor);
    });
  }

  // Wraps `memory`, which must outlive the calls that use the tensor. If it is const, so are the values.
  template <std::ranges::contiguous_range Memory>
  Tensor(const Compute& compute, Type type, std::vector<size_t> shape, Memory&& memory)
    requires std::ranges::borrowed_range<Memory>
      : type_(type), shape_(std::move(shape)) {
    const auto given = checked(std::span(memory));
    open(compute, [&](sf_tensor** tensor) {
      const auto raw = static_cast<sf_type>(type_);
      if constexpr (std::is_const_v<typename decltype(given)::element_type>) {
        return sf_tensor_wrap_const(compute.get(), raw, shape_.data(), shape_.size(), given.data(), tensor);
      } else {
        return sf_tensor_wrap(compute.get(), raw, shape_.data(), shape_.size(), given.data(), tensor);
      }
    });
    if (given.size_bytes() != bytes()) {
      throw Error(SF_ERROR_ARGUMENT,
                  "the tensor takes " + std::to_string(bytes()) + " bytes, not " + std::to_string(given.size_bytes()));
    }
  }

  template <std::ranges::contiguous_range Values>
  void write(const Values& from) {
    call([&] { return sf_tensor_write(get(), std::ranges::data(from), checked(std::span(from)).size_bytes()); });
  }

  template <std::ranges::contiguous_range Values>
  void read(Values&& into) const {
    call([&] { return sf_tensor_read(get(), std::ranges::data(into), checked(std::span(into)).size_bytes()); });
  }

  [[nodiscard]] Type type() const noexcept { return type_; }
  [[nodiscard]] const std::vector<size_t>& shape() const noexcept { return shape_; }
  [[nodiscard]] size_t bytes() const noexcept {
    size_t total = type_ == Type::kF16 ? 2 : 4;
    for (const size_t size : shape_) total *= size;
    return total;
  }

  [[nodiscard]] sf_tensor* get() const noexcept { return handle_.get(); }

 private:
  friend void binary(BinaryOp op, const Tensor& a, const Tensor& b, Tensor& out, const std::vector<PostOp>& post_ops);
  friend void matmul(const Tensor& a, const Tensor& b, Tensor& out, const MatmulOptions& options);
  friend void softmax(const Tensor& x, Tensor& out);
  friend void layer_norm(const Tensor& x, Tensor& out, const NormOptions& options);
  friend void rms_norm(const Tensor& x, Tensor& out, const NormOptions& options);

  template <class Value, size_t kExtent>
  [[nodiscard]] std::span<Value> checked(std::span<Value, kExtent> values) const {
    const bool fits = type_ == Type::kF16 ? sizeof(Value) == 2 : std::is_same_v<std::remove_const_t<Value>, float>;
    if (!fits && sizeof(Value) != 1) throw Error(SF_ERROR_ARGUMENT, "the values are not of the tensor's type");
    return values;
  }

  template <class Call>
  void call(const Call& function) const {
    if (!calls_) throw Error(SF_ERROR_ARGUMENT, "the tensor or its context has been moved from");
    calls_->make(function);
  }

  template <class Open>
  void open(const Compute& compute, const Open& function) {
    calls_ = compute.calls_;
    call([&] {
      sf_tensor* tensor = nullptr;
      const sf_status status = function(&tensor);
      handle_.reset(tensor);
      return status;
    });
  }

  template <class Norm>
  void normalize(Norm norm, const Tensor& x, const NormOptions& options) {
    const auto raw = [](const Tensor* tensor) { return tensor != nullptr ? tensor->get() : nullptr; };
    call([&] { return norm(x.get(), raw(options.gains), raw(options.bias), options.epsilon, get()); });
  }

  Type type_;
  std::vector<size_t> shape_;
  std::shared_ptr<detail::ComputeCalls> calls_;
  detail::Owned<sf_tensor, sf_tensor_free> handle_;
};

inline void binary(BinaryOp op, const Tensor& a, const Tensor& b, Tensor& out, const std::vector<PostOp>& post_ops) {
  out.call([&] {
    return sf_binary(static_cast<sf_binary_op>(op), a.get(), b.get(), post_ops.data(), post_ops.size(), out.get());
  });
}

inline void matmul(const Tensor& a, const Tensor& b, Tensor& out, const MatmulOptions& options) {
  const uint32_t flags =
      (options.transpose_a ? SF_MATMUL_TRANSPOSE_A : 0) | (options.transpose_b ? SF_MATMUL_TRANSPOSE_B : 0);
  out.call(
      [&] { return sf_matmul(a.get(), b.get(), flags, options.post_ops.data(), options.post_ops.size(), out.get()); });
}

inline void softmax(const Tensor& x, Tensor& out) {
  out.call([&] { return sf_softmax(x.get(), out.get()); });
}

inline void layer_norm(const Tensor& x, Tensor& out, const NormOptions& options) {
  out.normalize(sf_layer_norm, x, options);
}

inline void rms_norm(const Tensor& x, Tensor& out, const NormOptions& options) {
  out.normalize(sf_rms_norm, x, options);
}

}  // namespace surefoot::inline v1

#endif  // SUREFOOT_COMPUTE_HPP
