#include "linked.hpp"

namespace {

const volatile char build_mark[] = "build=0";

}  // namespace

#ifdef AS_BASE
long probe_get_base() { return build_mark[6] - '0'; }
#else
long probe_get_rate() { return (10 * probe_get_base()) + build_mark[6] - '0'; }
#endif
