// Work for the end of a block, however it is left.
#pragma once

namespace graft::detail {

template <class Work>
class Finally {
 public:
  explicit Finally(Work work) noexcept : work_(work) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { work_(); }

 private:
  Work work_;
};

}  // namespace graft::detail
