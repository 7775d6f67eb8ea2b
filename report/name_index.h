#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace warptally::report {

// Numbers names in order of first appearance.
class NameIndex {
 public:
  size_t add(std::string_view name) {
    if (const auto index = find(name)) return *index;
    names_.emplace_back(name);
    return indices_[names_.back()] = names_.size() - 1;
  }
  // Records list their counters in the same order, line after line, so a guess mostly spares the hash.
  size_t add(std::string_view name, size_t guess) {
    return guess < names_.size() && names_[guess] == name ? guess : add(name);
  }
  std::optional<size_t> find(std::string_view name) const {
    const auto found = indices_.find(name);
    return found == indices_.end() ? std::nullopt : std::optional(found->second);
  }
  const std::vector<std::string>& names() const { return names_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t, Hash, std::equal_to<>> indices_;
};

}  // namespace warptally::report
