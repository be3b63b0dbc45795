#include "runtime/objc/ivars.hpp"

#include <objc/objc-arc.h>

#include <bit>
#include <climits>
#include <utility>

#include "runtime/objc/c_interface.hpp"
#include "runtime/objc/declared.hpp"
#include "runtime/objc/encoding.hpp"
#include "runtime/objc/objects.hpp"
#include "runtime/support/arithmetic.hpp"

namespace graft::objc {
namespace {

/// An instance variable that was added at run time.
struct AddedIvar : objc_ivar {
  int place;
};

long aligned(long size, unsigned log_alignment) noexcept {
  return core::round_up(size, 1L << log_alignment);
}

long size_of(const ClassInfo& info) noexcept {
  return info.cls->instance_size.load(std::memory_order_relaxed);
}

void raise_alignment(ClassInfo& info, unsigned log_alignment) noexcept {
  if (log_alignment > most_log_alignment)
    core::fatal("an instance variable is aligned to more than 4,096 bytes");
  if (log_alignment > info.log_alignment.load(std::memory_order_relaxed))
    info.log_alignment.store(static_cast<std::uint8_t>(log_alignment), std::memory_order_relaxed);
}

/// Whether the compiler left padding that the alignment of the variables' types does not explain.
bool has_extra_padding(const std::vector<Ivar>& ivars, long added_size) noexcept {
  long end = std::min(*ivars.front()->offset, 0);
  long class_alignment = alignof(objc_object);
  for (Ivar ivar : ivars) {
    const long alignment = 1L << ivar->log_alignment();
    if (*ivar->offset - end >= alignment) return true;
    end = std::max(end, *ivar->offset + long{ivar->size});
    class_alignment = std::max(class_alignment, alignment);
  }
  return added_size - end >= class_alignment;
}

/// The largest alignment that `_Alignas` may have given a variable which leaves no padding. It
/// covers the arrays that vector instructions load, and costs other variables nothing.
unsigned get_max_unpadded_log_alignment(Ivar ivar) noexcept {
  constexpr unsigned vector_log_alignment = 6;
  const std::string_view type = ivar->types != nullptr ? ivar->types : "";
  if (!type.starts_with('[') && !type.starts_with("{array<")) return 0;
  return std::min(vector_log_alignment, static_cast<unsigned>(std::countr_zero(ivar->size)));
}

/// Clang records the alignment of a variable's type, and not an `_Alignas` on the variable itself.
/// Its distance from the end of the class is a multiple of that alignment, which bounds it.
unsigned infer_log_alignment(const std::vector<Ivar>& ivars, long added_size) noexcept {
  const bool is_padded = !ivars.empty() && has_extra_padding(ivars, added_size);
  unsigned log_alignment = 0;
  for (Ivar ivar : ivars) {
    log_alignment = std::max(log_alignment, ivar->log_alignment());
    const long distance = added_size - *ivar->offset;
    if (distance <= 0) continue;
    const auto bound = static_cast<unsigned>(std::countr_zero(static_cast<std::size_t>(distance)));
    const unsigned limit = is_padded ? most_log_alignment : get_max_unpadded_log_alignment(ivar);
    log_alignment = std::max(log_alignment, std::min(bound, limit));
  }
  return log_alignment;
}

/// Returns where they end. A bit-field has the size of its whole type, and code which goes by that
/// must not reach the next variable, so that one moves further. Those that share a byte still do.
long move_variables(const std::vector<Ivar>& ivars, long shift) noexcept {
  long end = 0;
  long last_wanted = -1;
  long last_given = 0;
  for (Ivar ivar : ivars) {
    const long wanted = *ivar->offset + shift;
    const bool shares =
        wanted == last_wanted &&
        (last_given == wanted || last_given == aligned(last_given, ivar->log_alignment()));
    if (!shares) last_given = wanted >= end ? wanted : aligned(end, ivar->log_alignment());
    last_wanted = wanted;
    *ivar->offset = static_cast<int>(last_given);
    end = std::max(end, last_given + long{ivar->size});
  }
  return end;
}

id* variable_of(id object, Ivar ivar) noexcept {
  if (object == nullptr || is_tagged(object) || ivar == nullptr) return nullptr;
  return reinterpret_cast<id*>(reinterpret_cast<std::byte*>(object) + *ivar->offset);
}

std::size_t pointer_part_of(Ivar ivar) noexcept {
  return std::min<std::size_t>(ivar->size, sizeof(void*));
}

bool is_pointer(Ivar ivar) {
  return ivar != nullptr && ivar->types != nullptr && first_type(ivar->types).is_pointer();
}

}  // namespace

// The compiler gives offsets from the end of the superclass as it knew it, and some may be
// negative. That end plus the size which the class adds was aligned for every one of its variables.
// So they all move by one amount, which keeps them aligned and keeps bit-fields together.
void lay_out(ClassInfo& info) {
  const ClassInfo* super = info_of(info.cls->superclass.load(std::memory_order_relaxed));
  const long added = -size_of(info);
  long size = super != nullptr ? size_of(*super) : long{sizeof(objc_object)};
  if (super != nullptr) {
    info.data_end = super->data_end;
    raise_alignment(info, super->log_alignment.load(std::memory_order_relaxed));
  }
  const unsigned log_alignment = infer_log_alignment(info.ivars, added);
  raise_alignment(info, log_alignment);

  long shift = 0;
  if (super != nullptr && !info.ivars.empty())
    shift =
        aligned(super->data_end - std::min(*info.ivars.front()->offset, 0) + added, log_alignment) -
        added;
  info.data_end = std::max(info.data_end, move_variables(info.ivars, shift));
  size = std::max({size, info.data_end, info.ivars.empty() ? 0 : added + shift});
  info.cls->instance_size.store(aligned(size, info.log_alignment.load(std::memory_order_relaxed)),
                                std::memory_order_relaxed);
  info.is_laid_out = true;
}

bool fits_under(const ClassInfo& info, const ClassInfo& super) {
  const ClassInfo& present = *info_of(info.cls->superclass.load(std::memory_order_relaxed));
  return super.data_end <= present.data_end &&
         super.log_alignment.load(std::memory_order_relaxed) <=
             std::max<std::uint8_t>(least_log_alignment,
                                    info.log_alignment.load(std::memory_order_relaxed));
}

}  // namespace graft::objc

using namespace graft::objc;

size_t class_getInstanceSize(Class cls) {
  if (cls == nullptr) return 0;
  if (is_cpp(cls)) return sizeof(objc_object);  // Its state is not Objective-C's to see.
  if (is_meta(cls)) return sizeof(objc_class);
  return static_cast<size_t>(std::max(cls->instance_size.load(std::memory_order_relaxed), 0L));
}

BOOL class_addIvar(Class cls, const char* name, size_t size, uint8_t alignment, const char* types) {
  const TableLock lock;
  ClassInfo* info = info_of(cls);
  if (info == nullptr || is_meta(cls) || info->is_layout_final.load(std::memory_order_relaxed) ||
      name == nullptr || alignment > most_log_alignment ||
      class_getInstanceVariable(cls, name) != nullptr) {
    return NO;
  }
  const long offset = aligned(info->data_end, alignment);
  if (offset > INT_MAX || std::cmp_greater(size, INT_MAX - offset)) return NO;

  auto ivar = std::make_unique<AddedIvar>(
      AddedIvar{{kept(name), kept(types), nullptr, static_cast<std::uint32_t>(size),
                 std::uint32_t{alignment} << 3U},
                static_cast<int>(offset)});
  ivar->offset = &ivar->place;
  info->ivars.reserve(std::bit_ceil(info->ivars.size() + 1));
  info->ivars.push_back(ivar.release());
  forget_declared(*info, lock);
  info->data_end = offset + static_cast<long>(size);
  raise_alignment(*info, alignment);
  cls->instance_size.store(
      std::max(size_of(*info),
               aligned(info->data_end, info->log_alignment.load(std::memory_order_relaxed))),
      std::memory_order_relaxed);
  return YES;
}

Ivar class_getInstanceVariable(Class cls, const char* name) {
  if (name == nullptr || class_isMetaClass(cls) != NO) return nullptr;
  const auto find = [name](const Declared& declared) {
    const auto found = std::ranges::find_if(
        declared.ivars, [name](Ivar ivar) { return std::strcmp(ivar->name, name) == 0; });
    return found != declared.ivars.end() ? *found : nullptr;
  };
  for (; info_of(cls) != nullptr; cls = class_getSuperclass(cls)) {
    if (Ivar ivar = with_declared(cls, find)) return ivar;
  }
  return nullptr;
}

Ivar* class_copyIvarList(Class cls, unsigned* count) {
  return with_declared(
      class_isMetaClass(cls) == NO ? cls : nullptr,
      [count](const Declared& declared) { return copy_list(declared.ivars, count); });
}

const char* ivar_getName(Ivar ivar) { return ivar != nullptr ? ivar->name : nullptr; }

const char* ivar_getTypeEncoding(Ivar ivar) { return ivar != nullptr ? ivar->types : nullptr; }

ptrdiff_t ivar_getOffset(Ivar ivar) { return ivar != nullptr ? *ivar->offset : 0; }

id object_getIvar(id object, Ivar ivar) {
  id* variable = variable_of(object, ivar);
  if (variable == nullptr) return nullptr;
  if (ivar->ownership() == objc_ivar::Ownership::weak) return objc_loadWeak(variable);
  id value = nullptr;
  std::memcpy(static_cast<void*>(&value), static_cast<void*>(variable), pointer_part_of(ivar));
  return value;
}

void object_setIvar(id object, Ivar ivar, id value) {
  id* variable = variable_of(object, ivar);
  if (variable == nullptr) return;
  if (ivar->ownership() == objc_ivar::Ownership::strong) {
    objc_storeStrong(variable, value);
  } else if (ivar->ownership() == objc_ivar::Ownership::weak) {
    objc_storeWeak(variable, value);
  } else {
    std::memcpy(static_cast<void*>(variable), static_cast<void*>(&value), pointer_part_of(ivar));
  }
}

Ivar object_getInstanceVariable(id object, const char* name, void** value) {
  Ivar ivar = class_getInstanceVariable(object_getClass(object), name);
  if (value == nullptr) return ivar;
  *value = is_pointer(ivar) ? object_getIvar(object, ivar)
                            : static_cast<void*>(variable_of(object, ivar));
  return ivar;
}

Ivar object_setInstanceVariable(id object, const char* name, void* value) {
  Ivar ivar = class_getInstanceVariable(object_getClass(object), name);
  if (is_pointer(ivar)) {
    object_setIvar(object, ivar, static_cast<id>(value));
  } else if (id* variable = variable_of(object, ivar); variable != nullptr && value != nullptr) {
    std::memmove(static_cast<void*>(variable), value, ivar->size);
  }
  return ivar;
}
