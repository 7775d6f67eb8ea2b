#include "collectors/cubin/sampled_code.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/unit/collectors/read_cubin.h"

namespace warptally {
namespace {

constexpr uint64_t kInstruction = 16;
constexpr uint64_t kLongestFunction = 16384;

TEST(SampledCode, KnowsTheInstructionsOfDoublePrecision) {
  for (const char* name : {"traits_oldest", "traits_newest", "traits_separate"}) {
    const auto bytes = read_cubin(name);
    const SampledCode code({bytes.data(), bytes.size()});
    std::multiset<std::string_view> found;
    for (const char* symbol : {"plain", "float_product", "double_product", "double_sum", "double_both",
                               "double_order", "absent"}) {
      for (uint64_t offset = 0; offset < kLongestFunction; ++offset) {
        if (code.uses_fp64(symbol, offset)) found.insert(symbol);
      }
    }
    EXPECT_EQ(found, (decltype(found){"double_product", "double_sum", "double_both", "double_order"}))
        << name;
  }
}

TEST(SampledCode, AHelperGetsTheLineOfItsBusiestCall) {
  for (const char* name : {"oldest", "newest"}) {
    const auto bytes = read_cubin(name);
    const SampledCode code({bytes.data(), bytes.size()});
    const binary::Cubin parts({bytes.data(), bytes.size()});
    const auto helper =
        std::ranges::find(parts.functions, "$powers$__internal_accurate_pow", &binary::CubinFunction::symbol);
    ASSERT_NE(helper, parts.functions.end()) << name;
    const auto line_at = [&](uint64_t offset, const SampledCode::Samples& samples) {
      return code.place("powers", offset, samples).value_or(SourcePlace{}).line;
    };
    const uint32_t first = line_at(helper->start.offset, {});
    for (const uint32_t busy : {first, first + 1}) {
      SampledCode::Samples samples;
      for (uint64_t offset = 0; offset < helper->start.offset; offset += kInstruction)
        samples[offset] = line_at(offset, {}) == busy ? 9 : 1;
      EXPECT_EQ(line_at(helper->start.offset + helper->size / 2, samples), busy) << name;
    }
  }
}

}  // namespace
}  // namespace warptally
