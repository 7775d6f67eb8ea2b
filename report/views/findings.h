#pragma once

#include "report/diagnosis/diagnosis.h"
#include "report/formats/table.h"
#include "report/model/profile.h"

namespace warptally::report {

inline constexpr size_t kFindingRows = 10;

// The answer of `explain`: the `top` rows with most to save, then those with most time. 0 keeps all.
Table findings_table(const Profile& profile, size_t top);

// The bound, the saving and the findings as columns for programs.
void add_diagnosis_columns(TableBuilder<const Row*>& builder, const Profile& profile);

// As in "DRAM 87%".
Cell bound_text(const Diagnosis& diagnosis);

}  // namespace warptally::report
