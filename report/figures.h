#pragma once

#include "report/profile.h"
#include "report/table.h"

// A row's figures, each with its mark or with the reason why it is unknown.
namespace warptally::report {

// The rows must not overlap, as those of nested ranges do.
Tally sum_of_rows(const Profile& profile);

Cell launches(const Tally& tally);

// Scaled to all launches.
Cell total_time(const Tally& tally);
Cell time_share(const Row& row);
Cell total_host_time(const Tally& tally);
Cell wasted_bytes(const Tally& tally);
Cell moved_bytes(const Tally& tally);

// Of the timed or the measured launches alone.
Value timed_total(const Tally& tally);
Value mean_time(const Tally& tally);
Value shortest_time(const Tally& tally);
Value longest_time(const Tally& tally);
Value measured_bytes(const Scaled& bytes, const Tally& tally);

Value mean_host_time(const Tally& tally);
Value device_launches(const Tally& tally);

// The least and the greatest, or nothing.
Cell least(const Samples& samples);
Cell greatest(const Samples& samples);

// As in "12.5..100.0", or nothing where both ends look the same.
std::string spread_text(const Samples& samples, Unit unit);

bool is_efficiency(std::string_view metric);
Unit unit_of(const MetricInfo& metric);
// A short heading for the two efficiencies, and any other metric's own name.
std::string metric_title(const std::string& metric);

}  // namespace warptally::report
