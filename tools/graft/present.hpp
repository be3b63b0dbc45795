// Turning answers into output, as text or as JSON.
#pragma once

#include <string>
#include <string_view>

#include <graft/control/client.hpp>
#include <graft/plugin_file.hpp>

#include "arguments.hpp"

namespace graft::command {

/// Throws a Failure if the reply is an error, or is not the endpoint's.
void require_success(const control::Reply& reply);

/// For a command whose answer is JSON.
Exit present_answer(const Invocation& invocation, const std::string& body);

/// For DOT, SVG or metrics. With --json the text is the value of `key`.
void present_document(const Invocation& invocation, std::string_view key, const std::string& text);

Exit present_plugin(const Invocation& invocation, const PluginFile& plugin);

/// For a `graft check` that has passed.
void present_check(const Invocation& invocation);

Exit present_failure(const Invocation& invocation, const Failure& failure);

}  // namespace graft::command
