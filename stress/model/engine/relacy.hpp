// Relacy's scheduler and memory model, without the macros with which it rewrites a program's
// source.
#pragma once

#include <cstddef>
#include <new>

// NOLINTBEGIN(readability-redundant-declaration): so that calls reach the ones in memory.cpp.
[[gnu::noinline]] void* operator new(std::size_t);
[[gnu::noinline]] void operator delete(void*) noexcept;
// NOLINTEND(readability-redundant-declaration)

// Among other things, this notices a schedule that does not repeat itself.
#define RL_DO_ASSERT 1

// clang-format off
#include <relacy/context.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/atomic.hpp>
#include <relacy/var.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
// clang-format on
