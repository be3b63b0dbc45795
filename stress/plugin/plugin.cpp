// Built once for each EDITION.
#include <exception>

#include <graft/make.hpp>
#include <graft/plugin.hpp>

#include "socket.hpp"

namespace graft::stress {
namespace {

/// It ends just before the unmap, so a call that comes too late gives a wrong answer or crashes.
class Edition {
 public:
  Edition() = default;
  Edition(const Edition&) = delete;
  Edition& operator=(const Edition&) = delete;
  ~Edition() { number_ = 0; }

  [[nodiscard]] std::uint64_t number() const { return number_; }

 private:
  volatile std::uint64_t number_ = EDITION;
};

const Edition this_edition;

struct Keepsake : Object {
  explicit Keepsake(std::uint64_t* place) : witness(place) {}
  Keepsake(const Keepsake&) = delete;
  Keepsake& operator=(const Keepsake&) = delete;
  ~Keepsake() { *witness = this_edition.number(); }

  std::uint64_t* witness;
};

struct EditionError : std::exception {
  [[nodiscard]] const char* what() const noexcept override {
    static constexpr const char* numbers[] = {"0", "1", "2"};
    return numbers[this_edition.number()];
  }
};

void build(Patch& patch) {
  patch.extend("Socket")
      .override(edition,
                [](auto next, Object& /*self*/, void (*meanwhile)()) {
                  meanwhile();
                  return next(meanwhile) + this_edition.number();
                })
      .method(make_keepsake,
              [](Object& self, std::uint64_t* witness) -> Ref<Object> {
                return make<Keepsake>(class_of(self), witness);
              })
      .method(throw_edition, [](Object& /*self*/) { throw EditionError{}; });
}

}  // namespace
}  // namespace graft::stress

GRAFT_PLUGIN("plugin", patch) { graft::stress::build(patch); }
