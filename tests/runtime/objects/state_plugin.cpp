// A plugin whose named state has its destructor in the plugin.
#include <string>

#include <graft/graft.hpp>

GRAFT_PLUGIN("notes", patch) {
  const graft::Selector<std::string()> note{"note"};
  const graft::Selector<std::string()> class_note{"class note"};
  const auto of_patch = patch.state<std::string>("of patch");
  const auto per_object = patch.object_state<std::string>("per object");
  patch.extend("Cart")
      .method(note, [per_object](graft::Object& self) { return per_object.get(self, "plugin"); })
      .class_method(class_note, [of_patch](graft::Class&) { return of_patch.get("plugin"); });
}
