#include "server/failure.h"

#include <new>
#include <surefoot/surefoot.hpp>

#include "server/json.h"

namespace surefoot::server {
namespace {

Failure failure_of(const Error& error) {
  switch (error.status()) {
    case SF_ERROR_ARGUMENT:
      return {400, "invalid_value", error.what()};
    case SF_ERROR_UNSUPPORTED:
      return {400, "unsupported_value", error.what()};
    case SF_ERROR_LIMIT:
      return {400, "limit_exceeded", error.what()};
    case SF_ERROR_TEMPLATE:
      return {400, "chat_template_failed", error.what(), "messages"};
    case SF_ERROR_CONTEXT_FULL:
      return {400, "context_length_exceeded", error.what(), "messages"};
    case SF_ERROR_OUT_OF_MEMORY:
      return {503, "out_of_memory", error.what()};
    case SF_ERROR_DEVICE:
      return {500, "device_failed", error.what()};
    default:
      return {500, "internal_error", error.what()};
  }
}

}  // namespace

std::string Failure::json() const {
  const char* type = status >= 500 ? "server_error" : status == 429 ? "rate_limit_error" : "invalid_request_error";
  Json error;
  error["message"] = what();
  error["type"] = type;
  error["param"] = param.empty() ? Json() : Json(param);
  error["code"] = code;
  return text_of(member("error", std::move(error)));
}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {
    return failure_of(error);
  } catch (const std::bad_alloc&) {
    return {503, "out_of_memory", "the server is out of memory"};
  } catch (const std::exception& error) {
    return {500, "internal_error", error.what()};
  }
}

}  // namespace surefoot::server
