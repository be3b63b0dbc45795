-- For wrk. Posts the cart that follows "--" on its command line, and ends with one line of figures.
function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.body = args[1]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    "figures requests=%d ms=%d rate=%d bad_status=%d socket_errors=%d p50=%d p99=%d max=%d",
    summary.requests, summary.duration / 1e3, summary.requests * 1e6 / summary.duration,
    errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50), latency:percentile(99), latency.max))
end
