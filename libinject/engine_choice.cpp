#include "libinject/engine_choice.h"

#include "collectors/cupti/engine.h"
#include "collectors/cupti/library_choice.h"
#include "collectors/instrument/instrument_engine.h"

namespace warptally {
namespace {

bool can_instrument(const Settings& settings) try {
  return !MetricPlan(settings.metrics, ideal_target(EngineKind::Instrument)).inputs().empty() &&
         !instrument::find_library(settings).empty();
} catch (const EngineUnavailable&) {
  return false;
}

// Why `--engine auto` should instrument, if it should.
std::optional<Notice> reason_to_instrument(const Settings& settings, bool may_fall_back) {
  if (settings.lines && !settings.metrics.is_bounds())
    return explain(why::engine_chosen, "Using the instrumenting engine, for --lines");
  if (settings.metrics.needs_instrument()) {
    return explain(why::engine_chosen,
                   "Using the instrumenting engine, which alone counts accesses by width");
  }
  if (settings.metrics.empty() || !may_fall_back) return std::nullopt;
  const auto obstacle = cupti::obstacle_to_counters(settings);
  if (!obstacle || !can_instrument(settings)) return std::nullopt;
  return Notice{obstacle->code, "Using the instrumenting engine. " + obstacle->message};
}

}  // namespace

bool can_start_late(const Settings& settings) {
  return facts_of(settings.engine).comes_and_goes && !reason_to_instrument(settings, false);
}

StartedEngine start_engine(const Pipeline& pipeline, bool may_fall_back) {
  const Settings& settings = pipeline.settings;
  const auto reason =
      settings.engine == EngineKind::Auto ? reason_to_instrument(settings, may_fall_back) : std::nullopt;
  const std::map<EngineKind, Engine* (*)(const Pipeline&)> starters{
      {EngineKind::Counters, cupti::start_engine}, {EngineKind::Instrument, instrument::start_engine}};
  const EngineKind by_default = reason ? EngineKind::Instrument : EngineKind::Counters;
  StartedEngine started{settings.engine == EngineKind::Auto ? by_default : settings.engine};
  try {
    started.engine = starters.at(started.kind)(pipeline);
    if (reason) pipeline.recorder.submit(*reason);
    if (settings.api && !facts_of(started.kind).times_calls) pipeline.recorder.notify(why::api_untimed);
  } catch (const EngineUnavailable& error) {
    started.failure = error.notice();
    pipeline.recorder.submit(error.notice());
  }
  return started;
}

}  // namespace warptally
