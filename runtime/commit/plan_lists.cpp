// The array of method lists in an edited class's new shape, and its index.
//
// The array is in the order of rank and can only be appended to. So a list that goes is marked as
// dropped in the index, and one that arrives is appended, after which the lists that outrank it are
// dropped and appended again. No view has those appends and drops until the shape is published. A
// class with no index, or with no room left in it, gets a new array. So does one whose list is
// replaced, far from the top, by one with the same names; but that only copies the pointers.
#include <algorithm>

#include "concurrent/checker/hooks.hpp"
#include "runtime/commit/draft.hpp"

namespace graft::detail {
namespace {

class ListPlanner {
 public:
  explicit ListPlanner(Edit& edit) noexcept
      : edit_(edit), shape_(*edit.shape), rest_(shape_.lists()) {}

  void run() {
    if (swap_one()) return;
    std::ranges::sort(edit_.dropped);
    std::ranges::sort(edit_.added, std::greater{}, &MethodList::rank);
    for (const MethodList* list : edit_.added) {
      while (!rest_.empty() && !(*rest_)->is_under(*list)) lift_next();
      upper_.push_back(list);
    }
    if (edit_.own != nullptr || !change_in_place()) make_new_array();
  }

 private:
  static constexpr std::size_t few_lists = 4;
  static constexpr std::size_t copies_per_lift = 256;  // Pointers copied in the time of one lift.

  bool swap_one() {
    const std::size_t arrivals = edit_.added.size() + (edit_.own != nullptr ? 1 : 0);
    if (shape_.index() == nullptr || arrivals != 1 || edit_.dropped.size() != 1) return false;
    const MethodList& old = *edit_.dropped.front();
    const MethodList& fresh = edit_.own != nullptr ? *edit_.own : *edit_.added.front();
    if (&old == *rest_ || old.is_under(fresh) || fresh.is_under(old) ||
        !std::ranges::equal(old.methods(), fresh.methods(), {}, &Method::name, &Method::name)) {
      return false;
    }
    const std::uint32_t height = height_of(old);
    if ((shape_.count - height) * copies_per_lift < shape_.count) return false;
    const auto entries = shape_.array->forward();
    Vector<const MethodList*> lists(shape_.count);
    std::copy_n(entries.begin(), lists.size(), lists.begin());
    lists[height - 1] = &fresh;
    shape_.array = make_counted<ListArray>(lists);
    shape_.index()->forget_methods(height);
    return true;
  }

  void lift_next() {
    if (const MethodList* list = *rest_; !std::ranges::binary_search(edit_.dropped, list)) {
      upper_.push_back(list);
      leaving_.push_back(list);
      heights_.push_back(rest_.height());
    }
    ++rest_;
  }

  bool change_in_place() {
    // The array or the index is ahead of the shape if a draft changed it and was not published.
    if (shape_.array->count() != shape_.count) return false;
    // The leak checker would take the pointer in a dropped place for the class's hold on its list.
    if (concurrent::checker::is_on && !(edit_.dropped.empty() && leaving_.empty())) return false;
    ListIndex* index = shape_.index();
    if (index != nullptr) {
      leaving_.append_range(edit_.dropped);
      if (index->extent() != shape_.extent() || !index->take_room(upper_, leaving_)) return false;
      for (const MethodList* list : edit_.dropped) heights_.push_back(height_of(*list));
      for (const std::uint32_t height : heights_) index->drop(height);
      shape_.extras->drops = index->extent().drops;
    } else if (!leaving_.empty() || !edit_.dropped.empty() ||
               shape_.count + upper_.size() > few_lists) {
      return false;
    }
    for (; !upper_.empty(); upper_.pop_back(), ++shape_.count) {
      shape_.array->append(upper_.back());
      if (index != nullptr) index->add(*upper_.back());
    }
    return true;
  }

  [[nodiscard]] std::uint32_t height_of(const MethodList& list) const {
    if (!list.is_category) return 1;
    const ListIndex& index = *shape_.index();
    const std::span<const Method> methods = list.methods();
    for (std::uint32_t height = shape_.count;; --height) {
      height = methods.empty() ? index.kept_from(height, shape_.extent())
                               : index.find(methods.front().name, height, shape_.extent())->height;
      if (shape_.at(height) == &list) return height;
    }
  }

  void make_new_array() {
    for (const MethodList* list : rest_) {
      if (!std::ranges::binary_search(edit_.dropped, list)) upper_.push_back(list);
    }
    if (edit_.own != nullptr) upper_.push_back(edit_.own);
    std::ranges::reverse(upper_);
    shape_.array = make_counted<ListArray>(upper_);
    shape_.count = static_cast<std::uint32_t>(upper_.size());
    if (!shape_.extras && upper_.size() <= few_lists) return;
    ShapeExtras& extras = shape_.ensure_extras();
    extras.index = upper_.size() > few_lists ? make_counted<ListIndex>(upper_) : nullptr;
    extras.drops = 0;
  }

  Edit& edit_;
  Shape& shape_;
  ListCursor rest_;                    // The old lists that are under all of `upper_`.
  Vector<const MethodList*> upper_;    // Highest rank first.
  Vector<const MethodList*> leaving_;  // The lists that give up their places,
  Vector<std::uint32_t> heights_;      // and those places.
};

}  // namespace

void plan_lists(Edit& edit) { ListPlanner{edit}.run(); }

}  // namespace graft::detail
