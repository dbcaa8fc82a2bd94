// Takes connections and gives each a thread, so that no request waits for another's. Meanwhile it watches for clients
// that leave, since their own threads may be deep in a prompt or a queue.
#pragma once

#include <chrono>

#include "server/http.h"

namespace surefoot::server {

// Returns after a stop signal, when every request under way has been cancelled and answered.
void listen_until_stopped(Http& http, std::chrono::milliseconds idle_timeout);

}  // namespace surefoot::server
