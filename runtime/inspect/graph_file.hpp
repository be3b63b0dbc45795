// GRAFT_GRAPH: a graph of the process's runtimes, written at exit. Without it these do nothing.
#pragma once

namespace graft::detail {

class Registry;

void add_to_graph_file(const Registry& registry) noexcept;

/// Keeps a drawing in the runtime's place. Call it while the patches are still applied.
void draw_before_destruction(const Registry& registry) noexcept;

}  // namespace graft::detail
