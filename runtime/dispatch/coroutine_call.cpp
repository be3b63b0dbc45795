// Calls of coroutine methods, whose frames outlive the sender's scope.
//
//   1. A call starts in a scope, or from the `next` of another call. Either keeps the method's set
//      and the lists of its chain alive, so the call can take references to them.
//   2. It copies the chain, since a cache owns the original. A later `next` uses the copy, and so
//      runs the methods of the send's version on any thread. It pins no epoch.
//   3. Each MethodLifetime is one reference to the call. The last destroys the arguments, and then
//      releases the methods. If no commit has followed their version, their patches still own
//      them. Otherwise they are retired, so that captures are destroyed by the reclaimer.
#include <graft/detail/coroutine_call.hpp>

#include <utility>

#include <graft/concurrent/retire.hpp>

#include "runtime/registry/class_node.hpp"
#include "runtime/registry/intern_table.hpp"
#include "runtime/registry/view.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace detail {

struct RetainedMethods final : concurrent::Retirable, concurrent::Allocated {
  void reclaim() noexcept override { delete this; }

  Version version = no_view;  // The methods were applied at this version, or at a later one.
  std::shared_ptr<const MethodSet> own_set;
  Vector<Link> chain;
  Vector<SharedList> lists;  // Every list that `chain` names.
};

namespace {

// Passes the version of a chain from `prepare_next` to the call that it starts. A value that is
// left over is older than the view, which only causes a retire.
constinit thread_local Version version_of_next = no_view;

// Its address is the intern space of the plugins that are retained permanently.
constexpr char permanent_code_space = 0;

std::string_view get_pointer_bytes(const CodeUses* const& code) noexcept {
  return {reinterpret_cast<const char*>(&code), sizeof(void*)};
}

void copy_chain(const Link& first, RetainedMethods& methods) {
  std::size_t length = 1;
  for (const Link* link = &first; link->frame.next != nullptr; link = link->frame.next) ++length;
  methods.chain.assign(&first, &first + length);
  methods.lists.reserve(length + 1);
  methods.lists.push_back(first.caller->share());
  for (Link& link : methods.chain) {
    if (link.list != nullptr) methods.lists.push_back(link.list->share());
    if (link.frame.next != nullptr) link.frame.next = &link + 1;
  }
}

}  // namespace

CoroutineCall::CoroutineCall(Object* self, const ClosureOwner& owner, const Link* next)
    : self_(self), methods_(std::make_unique<RetainedMethods>()) {
  const Version inherited_version = std::exchange(version_of_next, no_view);
  methods_->version = inherited_version != no_view ? inherited_version : context.view;
  methods_->own_set = owner.lock();
  if (next != nullptr) copy_chain(*next, *methods_);
}

CoroutineCall::~CoroutineCall() = default;

Target CoroutineCall::prepare_next() const {
  const Link& link = methods_->chain.front();
  if (link.imp == nullptr) {
    throw error(ErrorCode::no_next_method,
                "{} from {} called next, but when it was sent no {} method was under it",
                link.caller->holder->describe(link.selector->name()),
                link.caller->owner->describe(), link.selector->signature());
  }
  version_of_next = methods_->version;
  return {link.imp, &link.frame};
}

void retain_code_permanently(CodeUses& code) {
  if (is_code_retained_permanently(code)) return;
  code.add();
  intern<Interned>(&permanent_code_space, get_pointer_bytes(&code), [](Interned& /*entry*/) {});
}

bool is_code_retained_permanently(const CodeUses& code) noexcept {
  return find_interned(&permanent_code_space, get_pointer_bytes(&code)) != nullptr;
}

}  // namespace detail

MethodLifetime::MethodLifetime(const MethodLifetime& other) noexcept : call_(other.call_) {
  if (call_ != nullptr) call_->reference_count_.fetch_add(1, std::memory_order_relaxed);
}

MethodLifetime::~MethodLifetime() {
  // Each owner's release pairs with the last one's acquire: no use of the call follows its delete.
  if (call_ == nullptr || call_->reference_count_.fetch_sub(1, std::memory_order_acq_rel) != 1)
    return;
  // The call's destructor is the method's code, and a removed class's methods last while `self`
  // does.
  const Ref<Object> self = std::move(call_->self_);
  std::unique_ptr<detail::RetainedMethods> methods = std::move(call_->methods_);
  delete call_;
  detail::clean_up_in_scope([&] {
    // Read while pinned, so a later commit cannot reclaim the patches' references first. Acquire
    // pairs with the release that publishes a commit, as when a scope opens.
    if (detail::published_version.load(std::memory_order_acquire) != methods->version)
      concurrent::retire(*methods.release(), sizeof(detail::RetainedMethods));
    methods.reset();
  });
}

}  // namespace graft
