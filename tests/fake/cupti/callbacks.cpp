// CUPTI's one subscriber.
//
//   FAKE_SUBSCRIBER=NAME   a tool that subscribed before the process started
//   FAKE_FATAL=KERNEL      CUPTI meets a fatal error when this kernel is launched

#include <cupti.h>
#include <dlfcn.h>

#include <cstdio>
#include <filesystem>

#include "tests/fake/cupti/call.h"
#include "tests/fake/gpu/timeline.h"

using namespace fake;

namespace {

const char kOwnFile = 0;

struct Subscriber : Observer {
  CUpti_CallbackFunc callback = nullptr;
  void* user_data = nullptr;
  std::string name{setting("FAKE_SUBSCRIBER")};
  std::string fatal_kernel{setting("FAKE_FATAL")};
  Subscription enabled;
  mutable std::atomic<int> callbacks_under_way = 0;

  CUpti_SubscriberHandle handle() { return reinterpret_cast<CUpti_SubscriberHandle>(this); }

  void send(CUpti_CallbackDomain domain, uint32_t id, const void* data) const {
    if (!enabled.wants(domain, id)) return;
    const auto [function, first] = std::pair(callback, user_data);
    const Unlocked unlocked;
    ++callbacks_under_way;
    function(first, domain, id, data);
    --callbacks_under_way;
  }

  void on_call(ApiCall& call) override {
    const auto domain = call.runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
    if (!enabled.wants(domain, call.id)) return;
    const auto context = reported_context();
    const CUpti_CallbackData data{.callbackSite = call.entering ? CUPTI_API_ENTER : CUPTI_API_EXIT,
                                  .functionName = call.name,
                                  .functionParams = call.params,
                                  .functionReturnValue = &call.status,
                                  .symbolName = call.symbol,
                                  .context = context ? context->handle : nullptr,
                                  .contextUid = context ? context->id : 0,
                                  .correlationData = call.scratch,
                                  .correlationId = call.correlation};
    send(domain, call.id, &data);
  }

  void show(CUpti_CallbackIdResource id, const Function& function) const {
    if (!enabled.wants(CUPTI_CB_DOMAIN_RESOURCE, id)) return;
    const std::string cubin = cubin_with(function);
    CUpti_ModuleResourceData module{function.module->id, cubin.size(), cubin.data()};
    const CUpti_ResourceData data{.context = function.module->context->handle, .resourceDescriptor = &module};
    send(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
  }

  void on_new_code(const Function& function) override { show(CUPTI_CBID_RESOURCE_MODULE_LOADED, function); }

  void on_submitting(Task& task, const Stream&) override {
    if (!task.function) return;
    if (task.upload ? machine().has_traced_functions : task.graph == nullptr || machine().has_pc_sampling)
      show(CUPTI_CBID_RESOURCE_MODULE_PROFILED, *task.function);
    if (task.upload || task.function->name != fatal_kernel) return;
    CUpti_StateData data{};
    data.notification = {CUPTI_ERROR_UNKNOWN, "the fake gave up"};
    send(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
    enabled = {};
    finalize_activity();
  }

  void on_change(Change change, const Context& context, const Module* module) override {
    constexpr CUpti_CallbackIdResource kIds[] = {
        CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_INVALID, CUPTI_CBID_RESOURCE_MODULE_LOADED,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
    if (change == Change::kContextDestroyed) return;
    // The cubin is the tool's only while the callback lasts.
    const std::string cubin(module != nullptr ? module->cubin : "");
    CUpti_ModuleResourceData loaded{module != nullptr ? module->id : 0, cubin.size(), cubin.data()};
    const CUpti_ResourceData data{.context = context.handle,
                                  .resourceDescriptor = module != nullptr ? &loaded : nullptr};
    send(CUPTI_CB_DOMAIN_RESOURCE, kIds[static_cast<int>(change)], &data);
  }
};

Subscriber& subscriber_at(CUpti_SubscriberHandle handle) {
  auto& subscriber = observing<Subscriber>();
  require(handle == subscriber.handle() && subscriber.callback != nullptr, CUPTI_ERROR_INVALID_PARAMETER);
  return subscriber;
}

void subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user_data,
               const char* name) {
  auto& subscriber = observing<Subscriber>();
  require(handle != nullptr && callback != nullptr, CUPTI_ERROR_INVALID_PARAMETER);
  require(subscriber.name.empty() && !machine().sanitizer_subscribed,
          CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  if (!std::exchange(machine().cupti_was_used, true)) {
    Marks all;
    for (const auto& [each, stream] : machine().streams) all.push_back(marks_of(stream).front());
    wait_for(all, "a process's first cuptiSubscribe");
  }
  subscriber.callback = callback;
  subscriber.user_data = user_data;
  subscriber.name = name != nullptr ? name : "CUPTI";
  *handle = subscriber.handle();
}

void unsubscribe() {
  auto& subscriber = observing<Subscriber>();
  subscriber.callback = nullptr;
  subscriber.name.clear();
  subscriber.enabled = {};
}

uint32_t ids_in(CUpti_CallbackDomain domain) {
  switch (domain) {
    case CUPTI_CB_DOMAIN_DRIVER_API:
      return is_cupti_12() ? 763 : cupti_version() < 130'200 ? 807 : 846;
    case CUPTI_CB_DOMAIN_RUNTIME_API:
      return CUPTI_RUNTIME_TRACE_CBID_SIZE;
    case CUPTI_CB_DOMAIN_RESOURCE:
      return CUPTI_CBID_RESOURCE_SIZE;
    case CUPTI_CB_DOMAIN_STATE:
      return CUPTI_CBID_STATE_SIZE;
    default:
      return 0;
  }
}

}  // namespace

int fake::cupti_version() {
  static const int version = [] {
    Dl_info own{};
    dladdr(&kOwnFile, &own);
    const std::string folder = std::filesystem::path(own.dli_fname).parent_path().filename();
    return folder.starts_with("cupti-") ? std::stoi(folder.substr(6))
                                        : setting("FAKE_CUPTI_VERSION", CUPTI_API_VERSION);
  }();
  return version;
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  return CUPTI_CALL { *version = cupti_version(); };
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  static const auto& names = *new std::map<CUptiResult, const char*>{
#define NAMED(status) {status, #status}
      NAMED(CUPTI_SUCCESS),
      NAMED(CUPTI_ERROR_INVALID_PARAMETER),
      NAMED(CUPTI_ERROR_INVALID_CONTEXT),
      NAMED(CUPTI_ERROR_INVALID_OPERATION),
      NAMED(CUPTI_ERROR_NOT_INITIALIZED),
      NAMED(CUPTI_ERROR_HARDWARE_BUSY),
      NAMED(CUPTI_ERROR_NOT_SUPPORTED),
      NAMED(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES),
      NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
      NAMED(CUPTI_ERROR_UNKNOWN),
#undef NAMED
  };
  *text = names.contains(result) ? names.at(result) : nullptr;
  return *text != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user_data) {
  return CUPTI_CALL { subscribe(handle, callback, user_data, nullptr); };
}

#ifdef CUpti_SubscriberParams_STRUCT_SIZE
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user_data,
                              CUpti_SubscriberParams* params) {
  return CUPTI_CALL {
    if (params == nullptr) return subscribe(handle, callback, user_data, nullptr);
    require(params->structSize == CUPTI_PROFILER_STRUCT_SIZE(CUpti_SubscriberParams, oldSubscriberSize),
            CUPTI_ERROR_INVALID_PARAMETER);
    if (params->oldSubscriberName != nullptr) {
      std::snprintf(params->oldSubscriberName, params->oldSubscriberSize, "%s",
                    observing<Subscriber>().name.c_str());
    }
    subscribe(handle, callback, user_data, params->subscriberName);
  };
}
#endif

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  return CUPTI_CALL {
    if (subscriber_at(handle).callbacks_under_way != 0) die("cuptiUnsubscribe during a callback");
    unsubscribe();
  };
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  return CUPTI_CALL {
    require(id != 0 && id < ids_in(domain), CUPTI_ERROR_INVALID_PARAMETER);
    subscriber_at(handle).enabled.enable(domain, id, on != 0);
  };
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
  return CUPTI_CALL {
    require(ids_in(domain) != 0, CUPTI_ERROR_INVALID_PARAMETER);
    subscriber_at(handle).enabled.enable(domain, on != 0);
  };
}

CUptiResult cuptiGetStreamIdEx(CUcontext handle, CUstream stream_handle, uint8_t per_thread, uint32_t* id) {
  return CUPTI_CALL {
    const auto context = machine().contexts.at(handle, CUPTI_ERROR_INVALID_CONTEXT);
    const auto stream = stream_of(
        stream_handle == nullptr && per_thread != 0 ? CU_STREAM_PER_THREAD : stream_handle, context);
    require(stream->context == context, CUPTI_ERROR_INVALID_STREAM);
    *id = stream->id;
  };
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t* id) {
  return CUPTI_CALL { *id = machine().graphs.at(graph, CUPTI_ERROR_INVALID_PARAMETER)->id; };
}

void fake::finalize() {
  if (observing<Subscriber>().callbacks_under_way != 0) die("CUPTI was finalised during a callback");
  unsubscribe();
  finalize_activity();
}

CUptiResult cuptiFinalize() {
  return CUPTI_CALL { finalize(); };
}
