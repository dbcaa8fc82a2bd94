// What the C ABI's callers say of a reply or a message, checked and copied.
#pragma once

#include "surefoot/surefoot.h"
#include "tasks/session.h"

namespace surefoot::api {

ReplyOptions reply_options(const sf_reply_options* given, const Model& model);

Message message_of(const sf_message* given);

}  // namespace surefoot::api
