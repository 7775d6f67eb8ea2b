#include "core/pattern.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/error.h"

namespace warptally {

Pattern::Pattern(std::string text) : text_(std::move(text)) {
  const bool is_regex = text_.starts_with("regex:");
  if (is_regex || text_.starts_with("exact:")) prefix_ = text_.find(':') + 1;
  if (body().empty()) throw UsageError(fmt::format("the pattern '{}' is empty. Give part of a name.", text_));
  if (!is_regex) return;
  if (body().size() > kLongestRegex) {
    throw UsageError(fmt::format("a regex has {} bytes, and the limit is {}.", body().size(), kLongestRegex));
  }
  RE2::Options options;
  options.set_log_errors(false);
  regex_ = std::make_shared<const RE2>(std::string(body()), options);
  if (!regex_->ok()) {
    throw UsageError(fmt::format("'{}' is not a valid regex ({}). To match plain text, drop 'regex:'.",
                                 body(), regex_->error()));
  }
}

bool Pattern::matches(std::string_view name) const {
  if (regex_) return RE2::PartialMatch({name.data(), name.size()}, *regex_);
  return exact() ? name == body() : name.find(body()) != std::string_view::npos;
}

bool any_matches(std::span<const Pattern> patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.matches(name); });
}

}  // namespace warptally
