// Learns how a chat template deals with tools, by running it on a made-up conversation and reading what comes out.
#pragma once

#include "text/tool_style.h"

namespace surefoot {

ToolStyle probe_tool_style(const TurnRenderer& renderer);

}  // namespace surefoot
