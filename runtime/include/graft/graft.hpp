// The whole C++ API.
//
//   struct Cart : graft::Object { long cents = 0; };
//   const graft::Selector<long()> total{"total"};
//
//   graft::Runtime runtime;
//   graft::Patch patch{"shop"};
//   patch.define<Cart>("Cart").method(total, [](Cart& self) { return self.cents; });
//   runtime.apply(std::move(patch));
//
//   graft::Scope scope{runtime};
//   graft::send(runtime.make<Cart>("Cart"), total);
#pragma once

#include <graft/change.hpp>
#include <graft/class.hpp>
#include <graft/concurrent.hpp>
#include <graft/error.hpp>
#include <graft/fiber.hpp>
#include <graft/forwarding.hpp>
#include <graft/inheritance.hpp>
#include <graft/inspect.hpp>
#include <graft/log.hpp>
#include <graft/make.hpp>
#include <graft/method_lifetime.hpp>
#include <graft/next.hpp>
#include <graft/object.hpp>
#include <graft/patch.hpp>
#include <graft/plugin.hpp>
#include <graft/pool.hpp>
#include <graft/ref.hpp>
#include <graft/runtime.hpp>
#include <graft/scope.hpp>
#include <graft/search.hpp>
#include <graft/selector.hpp>
#include <graft/send.hpp>
#include <graft/snapshot.hpp>
#include <graft/state.hpp>
#include <graft/statistics.hpp>
#include <graft/value.hpp>
#include <graft/weak.hpp>
