// Requests lie on a shelf with no scope open, and any threads resume them, several at once and
// inside scopes of their own. Each must keep its version and its objects while commits and frees go
// on, and give the thread its own view and pool back.
#include <memory>
#include <optional>

#include <graft/snapshot.hpp>

#include "harness/shelf.hpp"
#include "scenarios/gauges.hpp"

namespace graft::stress::snapshots {
namespace {

/// What a request saw when it began.
struct Origin {
  /// In one of its scopes.
  void expect_to_hold(Amount found) const {
    if (may_commit && current_view() > view) return;
    expect_equal(current_view(), view, "the view of a resumed snapshot");
    expect_equal(found, answer, "the reading in a resumed snapshot");
  }

  Version view = 0;
  Amount answer = 0;
  bool may_commit = false;
};

/// Autoreleased in a request, so it must end in that request's view.
struct Parcel : Gauge {
  explicit Parcel(const Origin& request) : Gauge(request.answer), origin(request) {}
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() {
    run_guarded([this] { origin.expect_to_hold(ask(*this, reading)); });
  }

  Origin origin;
};

struct Request {
  explicit Request(Snapshot taken) : snapshot(std::move(taken)) {}

  Snapshot snapshot;
  Origin origin;
  Parcel* parcel = nullptr;
  std::weak_ptr<const Canary> level;
};

Snapshot from_a_scope() {
  const Scope scope;
  maybe_pause();
  return Snapshot{};
}

Request begin_request(Worker& worker, const Gauges& gauges) {
  const Tick began = history_clock.get();
  Request request{one_in(2) ? Snapshot::newest() : from_a_scope()};
  maybe_pause(16);
  const Scope scope{request.snapshot};
  request.origin = {current_view(), gauges.answer(), one_in(8)};
  request.parcel = autorelease(make<Parcel>(class_of(*gauges.dial), request.origin));
  request.level = ask(gauges.gauge, level_state);
  worker.record(Read{began, history_clock.get(), request.origin.view, request.origin.answer});
  return request;
}

void resume(Worker& worker, Gauges& gauges, const Request& request) {
  Version reached = 0;
  {
    const Scope scope{request.snapshot};
    if (!expect(!request.level.expired(), "a method's captured state was freed under a snapshot"))
      return;
    if (request.origin.may_commit && one_in(8)) gauges.change(worker);
    request.origin.expect_to_hold(gauges.answer());
    expect_equal(ask(request.parcel, own_amount), request.origin.answer, "a request's object");
    autorelease(make<Parcel>(class_of(*gauges.dial), request.origin));
    reached = current_view();
  }
  expect(request.snapshot.view() >= reached, "a snapshot did not follow its scope's view");
}

void resume_inside_a_scope(Worker& worker, Gauges& gauges, const Request& request) {
  worker.read([&] {
    const Amount own = gauges.answer();
    autorelease(make<Gauge>(class_of(*gauges.dial)));
    resume(worker, gauges, request);
    expect_equal(pool_usage().objects, 1, "the count of a thread's own pooled objects");
    expect_equal(gauges.answer(), own, "a thread's own reading after it resumed a snapshot");
    return own;
  });
}

void body(Run& run) {
  Gauges gauges;
  const std::size_t places = run.writers();
  Shelf<std::optional<Request>> shelf{places};
  const auto serve = [&](Worker& worker) {
    if (one_in(16)) {
      gauges.change(worker);
      rest();
    }
    if (one_in(4)) shelf.put(random_below(places), begin_request(worker, gauges));
    const std::optional<Request> request = shelf.copy_any();
    maybe_pause(64);
    if (request) (one_in(4) ? resume_inside_a_scope : resume)(worker, gauges, *request);
  };
  run.race({{"begin, resume", run.threads(), serve}});
}

const Scenario scenario{"snapshots", "requests move between threads while others commit", body};

}  // namespace
}  // namespace graft::stress::snapshots
