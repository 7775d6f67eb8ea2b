#include "collectors/cupti/session.h"

#include <fmt/format.h>

#include <thread>
#include <utility>

#include "collectors/driver/calls.h"
#include "collectors/launch/engine.h"

namespace warptally::cupti {
namespace {

// For a thread that is in CUPTI's own code, just before or after a callback.
constexpr std::chrono::milliseconds kForStragglers{5};

CUpti_SubscriberHandle take_subscription(const Api& api, CUpti_CallbackFunc callback) {
  CUpti_SubscriberHandle subscriber = nullptr;
  std::array<char, 128> holder{};
  // CUDA 13 can name the holder. These are its arguments as 13.0 has them, which CUDA 12's headers lack.
  struct Params {
    size_t size;
    const char* name;
    char* holder;
    size_t holder_size;
  } params{sizeof params, "warptally", holder.data(), holder.size() - 1};
  CUptiResult (*subscribe_by_name)(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*, Params*) = nullptr;
  api.library.bind_optional(subscribe_by_name, "cuptiSubscribe_v2");
  const CUptiResult status = subscribe_by_name ? subscribe_by_name(&subscriber, callback, nullptr, &params)
                                               : api.cuptiSubscribe(&subscriber, callback, nullptr);
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    const std::string_view name = holder.data();
    const bool is_named = !name.empty() && name.find("<not provided>") == std::string_view::npos;
    throw EngineUnavailable(
        why::subscriber_taken,
        fmt::format(
            "CUPTI is held by {}",
            is_named ? name : "another tool, such as torch.profiler, which keeps it once it has run"));
  }
  api.check(status, "cuptiSubscribe");
  return subscriber;
}

bool concerns_graphs(CallKind kind) {
  return kind == CallKind::GraphLaunch || kind == CallKind::GraphChange || kind == CallKind::GraphDestroy ||
         kind == CallKind::BeginCapture || kind == CallKind::EndCapture;
}

void enable_callbacks(const Api& api, CUpti_SubscriberHandle subscriber, Session::Calls calls) {
  for (const WatchedCall& call : watched_calls()) {
    if (calls == Session::Calls::OfGraphs && !concerns_graphs(call.kind)) continue;
    const CUptiResult status = api.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call.id);
    if (!call.optional || status != CUPTI_ERROR_INVALID_PARAMETER) api.check(status, "cuptiEnableCallback");
  }
  for (const auto id : {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                        CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    CUPTI_CHECKED(api, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  CUPTI_CHECKED(api, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
  if (calls != Session::Calls::All) return;
  CUPTI_CHECKED(api, cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
  CUPTI_CHECKED(api, cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}

}  // namespace

void Session::prepare(const Api& api) {
  CUpti_SubscriberHandle subscriber = nullptr;
  const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  CUPTI_CHECKED(api, cuptiSubscribe, &subscriber, ignore, nullptr);
  CUPTI_CHECKED(api, cuptiUnsubscribe, subscriber);
}

void Session::open(CUpti_CallbackFunc callback, Calls calls) try {
  if (!is_muted()) subscriber_ = take_subscription(api_, callback);
  state_ = State::Open;
  enable_callbacks(api_, subscriber_, calls);
} catch (const VendorError& error) {
  if (state_.exchange(State::Closed) == State::Open) api_.cuptiUnsubscribe(subscriber_);
  throw EngineUnavailable(why::cupti_unavailable,
                          fmt::format("With {}, {}", api_.library.path(), error.what()));
}

void Session::watch(std::span<const uint32_t> driver_calls) {
  for (const uint32_t id : driver_calls)
    CUPTI_CHECKED(api_, cuptiEnableCallback, 1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

std::shared_ptr<void> Session::show_code() const {
  constexpr auto kShown = CUPTI_CBID_RESOURCE_MODULE_PROFILED;  // it would come with every launch too
  if (auto showing = showing_code_.lock()) return showing;
  CUPTI_CHECKED(api_, cuptiEnableCallback, 1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, kShown);
  std::shared_ptr<void> showing(subscriber_, [this](void* /*unused*/) {
    if (is_open()) api_.cuptiEnableCallback(0, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, kShown);
  });
  showing_code_ = showing;
  return showing;
}

void Session::mute() {
  if (State open = State::Open; !state_.compare_exchange_strong(open, State::Muted)) return;
  for (const auto domain :
       {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_RESOURCE})
    CUPTI_CHECKED(api_, cuptiEnableDomain, 0, subscriber_, domain);
}

bool Session::close(const std::function<bool()>& withdraw) {
  if (!withdraw()) return false;
  std::this_thread::sleep_for(kForStragglers);
  if (state_.exchange(State::Closed) == State::Muted) CUPTI_CHECKED(api_, cuptiUnsubscribe, subscriber_);
  return true;
}

}  // namespace warptally::cupti
