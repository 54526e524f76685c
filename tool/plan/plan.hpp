// Turns the requests of Fatbin's CMake functions into rules. It starts no process and touches no
// file, other than through a Host.
#pragma once

#include "plan/context.hpp"

namespace fatbin::plan {

/// A request asks a question, or has the calls of a folder, or ends the project. That last kind
/// names the earlier requests, whose fatbins and embeddings it finishes.
Script make_plan(std::string_view request, Session& session);

}  // namespace fatbin::plan
