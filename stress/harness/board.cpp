#include "harness/board.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace graft::stress {

Board& Board::map(int descriptor) {
  void* memory =
      ftruncate(descriptor, sizeof(Board)) == 0
          ? mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
          : MAP_FAILED;
  if (memory == MAP_FAILED) {
    throw std::system_error{errno, std::generic_category(), "cannot share memory with a scenario"};
  }
  return *static_cast<Board*>(memory);
}

void Board::unmap() noexcept { munmap(this, sizeof(Board)); }

std::uint64_t Board::total(Counter Lane::* counter) noexcept {
  std::uint64_t sum = 0;
  for (const Lane& lane : lanes()) sum += (lane.*counter).get();
  return sum;
}

}  // namespace graft::stress
