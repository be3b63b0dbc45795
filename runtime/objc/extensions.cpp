// The parts of <graft/objc.h> that only pass a call on to the core.
#include <graft/objc.h>

#include <graft/concurrent/leaks.hpp>
#include <graft/inspect.hpp>
#include <graft/log.hpp>
#include <graft/objc.hpp>
#include <graft/plugin.hpp>

#include "runtime/commit/amend.hpp"
#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/lookup.hpp"

namespace graft::objc {
namespace {

constexpr std::pair<unsigned, bool Inheritance::*> inheritance_flags[] = {
    {GRAFT_INHERIT_CATEGORIES, &Inheritance::categories},
    {GRAFT_INHERIT_PROTOCOL_CLASSES, &Inheritance::protocol_classes},
    {GRAFT_INHERIT_PROTOCOL_CATEGORIES, &Inheritance::protocol_categories},
    {GRAFT_INHERIT_SUPERCLASS, &Inheritance::superclass}};

// A commit that finds the patch there, or gone, since the look is made again.
void apply_or_replace(const char* path, const char* name, bool is_strict) {
  for (;;) {
    Patch patch = load(path);
    if (name != nullptr) patch.spec().name = Patch{name}.name();
    if (is_strict) patch.strict();
    const bool is_applied = std::ranges::contains(runtime().patches(), patch.name());
    try {
      is_applied ? runtime().replace(std::move(patch)) : runtime().apply(std::move(patch));
      return;
    } catch (const Error& refusal) {
      if (refusal.code() != (is_applied ? ErrorCode::unknown_patch : ErrorCode::duplicate_patch))
        throw;
    }
  }
}

}  // namespace
}  // namespace graft::objc

using namespace graft::objc;

static_assert(sizeof(graft::Scope) <= sizeof(graft_scope) &&
              alignof(graft::Scope) <= alignof(graft_scope));

void graft_openScope(graft_scope* scope) { new (scope) graft::Scope; }

void graft_closeScope(graft_scope* scope) {
  std::destroy_at(std::launder(reinterpret_cast<graft::Scope*>(scope)));
}

uint64_t graft_currentView() { return graft::current_view(runtime()); }

BOOL graft_isProtocolClass(Class cls) {
  return as_bool(info_of(cls) != nullptr && info_of(cls)->is_protocol_class);
}

unsigned graft_getInheritance(Class cls) {
  if (cls == nullptr || is_disposed(cls)) return 0;
  return with_view_of(cls, [](const core::ClassNode& node, core::View view) {
    unsigned flags = 0;
    for (const auto& [flag, part] : inheritance_flags)
      flags |= node.shape_in(view).inheritance.*part ? flag : 0;
    return flags;
  });
}

BOOL graft_setInheritance(Class cls, unsigned flags) {
  return or_zero([&] {
    if (info_of(cls) == nullptr || (flags & ~unsigned{GRAFT_INHERIT_ALL}) != 0) return NO;
    const TableLock lock;
    core::ClassPair& pair = *node_of(cls).pair;
    core::amend(runtime(), [&](core::Amendments& amendments) {
      for (const Side side : core::both_sides) {
        graft::Inheritance& inheritance = amendments.own_list(pair.node(side)).inheritance;
        for (const auto& [flag, part] : inheritance_flags) inheritance.*part = (flags & flag) != 0;
      }
    });
    return YES;
  });
}

BOOL graft_applyPlugin(const char* path, const char* name, BOOL is_strict) {
  return or_zero([&] {
    if (path != nullptr) apply_or_replace(path, name, is_strict != NO);
    return as_bool(path != nullptr);
  });
}

BOOL graft_removePatch(const char* name) {
  return or_zero([&] { return as_bool(name != nullptr && runtime().remove(name) != 0); });
}

void graft_setSearchTrace(BOOL on) { graft::set_trace(graft::LogTopic::search, on != NO); }

void graft_setCommitTrace(BOOL on) { graft::set_trace(graft::LogTopic::commit, on != NO); }

char* graft_copyGraph(Class around) {
  return or_zero([&] {
    return copy_text(
        graft::graph(runtime(), around != nullptr ? node_of(around).pair->name() : ""));
  });
}

uint64_t graft_leakMark() { return graft::concurrent::leak_mark().allocations; }

char* graft_copyLeakReport(uint64_t mark, size_t* objects) {
  return or_zero([&] {
    const graft::concurrent::LeakReport report = graft::concurrent::find_leaks({mark});
    if (objects != nullptr) *objects = report.objects;
    return copy_text(report.text);
  });
}
