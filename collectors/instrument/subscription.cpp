#include "collectors/instrument/subscription.h"

#include <fmt/format.h>

#include "collectors/driver/calls.h"
#include "collectors/launch/engine.h"

namespace warptally::instrument {
namespace {

void enable_callbacks(const Api& api, Sanitizer_SubscriberHandle subscriber) {
  const auto enable = [&](Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id) {
    SANITIZER_CHECKED(api, sanitizerEnableCallback, 1, subscriber, domain, id);
  };
  for (const WatchedCall& call : watched_calls()) {
    const SanitizerResult status =
        api.sanitizerEnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API, call.id);
    const bool unknown =
        status == SANITIZER_ERROR_INVALID_PARAMETER || status == SANITIZER_ERROR_INVALID_CALLBACK_ID;
    if (!call.optional || !unknown) api.check(status, "sanitizerEnableCallback");
  }
  // Asking for CONTEXT_CREATION_FINISHED would put each context under a debugger, which slows its kernels.
  for (const auto id :
       {SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_STARTING, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        SANITIZER_CBID_RESOURCE_MODULE_LOADED, SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    enable(SANITIZER_CB_DOMAIN_RESOURCE, id);
  }
  enable(SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN);
  enable(SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN);
}

}  // namespace

void subscribe(const Api& api, Sanitizer_CallbackFunc callback, void* argument) {
  Sanitizer_SubscriberHandle subscriber = nullptr;
  try {
    SANITIZER_CHECKED(api, sanitizerSubscribe, &subscriber, callback, argument);
    enable_callbacks(api, subscriber);
  } catch (const VendorError& error) {
    if (subscriber != nullptr) api.sanitizerUnsubscribe(subscriber);
    throw EngineUnavailable(error.status() == SANITIZER_ERROR_MAX_LIMIT_REACHED ? why::subscriber_taken
                                                                                : why::instrument_unavailable,
                            fmt::format("With {}, {}", api.library.path(), error.what()));
  }
}

}  // namespace warptally::instrument
