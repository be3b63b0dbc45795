// What the tests share with their plugin.
#pragma once

#include <string>

#include <graft/graft.hpp>

namespace graft::test {

/// Each patch answers with its label and then what is under it, as in "tax sale shop".
inline const Selector<std::string()> trail{"trail"};

/// A class method of Maker, which a plugin can define: an object made by the plugin's code.
inline const Selector<Ref<Object>()> sample{"sample"};

}  // namespace graft::test

/// The entry point calls it first.
extern "C" GRAFT_API void scripted_entry(const char* label);
