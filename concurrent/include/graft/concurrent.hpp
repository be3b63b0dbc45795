// Everything in graft::concurrent, which can be used without the object runtime.
#pragma once

#include <graft/concurrent/allocator.hpp>
#include <graft/concurrent/guard.hpp>
#include <graft/concurrent/hold.hpp>
#include <graft/concurrent/leaks.hpp>
#include <graft/concurrent/pointer_array.hpp>
#include <graft/concurrent/retire.hpp>
#include <graft/concurrent/spread_count.hpp>
#include <graft/concurrent/threads.hpp>
#include <graft/error.hpp>
