// What the ABI requires and clang's metadata does not state: the alignment of an instance variable,
// and which values are passed by address.
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tests/objc/harness.h"

namespace {

struct [[gnu::packed]] PackedPair {
  char tag;
  long number;
};

struct SelfPointer {
  SelfPointer() = default;
  SelfPointer(const SelfPointer&) = delete;
  SelfPointer& operator=(const SelfPointer&) = delete;
  ~SelfPointer() = default;

  const SelfPointer* self = this;
};

struct NamedItems {
  int number;
  std::vector<std::string> items;
};

bool is_aligned(const void* address, std::uintptr_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

/// Returns `block` as a method of the type `Result(Arguments...)`.
template <class Result, class... Arguments>
auto make_block_method(Result (^block)(id, Arguments...)) {
  const IMP imp = imp_implementationWithBlock(block);
  CHECK(imp != nullptr);
  return reinterpret_cast<Result (*)(id, SEL, Arguments...)>(reinterpret_cast<void (*)()>(imp));
}

}  // namespace

@interface AlignedBase : Root {
  long declared[7];
}
@end

@interface PaddedCounter : AlignedBase {
 @public
  char tag;
  alignas(128) long counter;
}
@end

@interface TailPaddedCounter : AlignedBase {
 @public
  alignas(64) long counter;
}
@end

@interface UnpaddedSamples : AlignedBase {
 @public
  alignas(32) float samples[8];
}
@end

@interface EightWords : Root {
  long first, second, third, fourth, fifth, sixth, seventh, eighth;
}
@end

@implementation PaddedCounter
@end

@implementation TailPaddedCounter
@end

@implementation UnpaddedSamples
@end

@implementation EightWords
@end

// After the subclasses, so that they are compiled without this variable and the runtime moves
// theirs.
@implementation AlignedBase {
  long undeclared;
}
@end

// NOLINTBEGIN(misc-use-anonymous-namespace,misc-const-correctness): the harness is C.

TEST(alignas_on_an_instance_variable_is_honoured) {
  for (int index = 0; index < 16; ++index) {
    PaddedCounter* padded = [PaddedCounter make];
    TailPaddedCounter* tail_padded = [TailPaddedCounter make];
    UnpaddedSamples* unpadded = [UnpaddedSamples make];
    CHECK(is_aligned(&padded->counter, 128));
    CHECK(is_aligned(&tail_padded->counter, 64));
    CHECK(is_aligned(&unpadded->samples, 32));
  }
}

TEST(a_class_without_alignas_gets_no_padding) {
  CHECK(class_getInstanceSize([EightWords class]) == 9 * sizeof(long));
}

TEST(a_block_method_returns_a_packed_structure_or_a_non_trivial_class) {
  id object = [Root make];
  const auto make_pair = make_block_method(^(id self, long number) {
    return PackedPair{self == object ? 'y' : 'n', number};
  });
  const PackedPair pair = make_pair(object, nullptr, 42);
  CHECK(pair.tag == 'y' && pair.number == 42);

  const auto make_pointer = make_block_method(^(id /*self*/) {
    return SelfPointer{};
  });
  const SelfPointer pointer = make_pointer(nil, nullptr);
  CHECK(pointer.self == &pointer);
  CHECK(imp_removeBlock(reinterpret_cast<IMP>(reinterpret_cast<void (*)()>(make_pair))));
  settle();
}

TEST(a_block_method_takes_standard_library_classes_by_value) {
  const auto concatenate = make_block_method(
      ^(id /*self*/, std::string prefix, NamedItems named, std::unique_ptr<int> count, long last) {
        const NamedItems moved = std::move(named);
        return std::move(prefix) + moved.items.at(1) + std::to_string(moved.number + *count + last);
      });
  CHECK(concatenate(nil, nullptr, "a", NamedItems{100, {"b", "c"}}, std::make_unique<int>(20), 3) ==
        "ac123");
}

// NOLINTEND(misc-use-anonymous-namespace,misc-const-correctness)
