// `this_code`, with the complete type of the count that it points to.
#pragma once

#include <graft/concurrent/code_uses.hpp>
#include <graft/concurrent/spread_count.hpp>
