#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "cli/process/scratch_folder.h"
#include "report/formats/units.h"
#include "report/views/live.h"
#include "report/views/short_names.h"
#include "report/views/summary.h"

namespace warptally::report {
namespace {

using Texts = std::vector<std::string>;

TEST(ShortNames, drop_return_type_namespaces_and_parameters) {
  const Texts names{"void a::(anonymous namespace)::k<std::array<int, 2> >(void (*)(int))", "triton_add",
                    "[CUDA memcpy HtoD]"};
  EXPECT_EQ(shorten_names(names, 40), (Texts{"k<array<int, 2>>", "triton_add", "[CUDA memcpy HtoD]"}));
}

TEST(ShortNames, keep_what_alone_tells_kernels_apart) {
  EXPECT_EQ(shorten_names(Texts{"a::k(int)", "b::k(int)", "a::k(int)"}, 40), (Texts{"a::k", "b::k", "a::k"}));
  EXPECT_EQ(shorten_names(Texts{"k(int)", "k(float)"}, 40), (Texts{"k(int)", "k(float)"}));
}

std::string random_signature(std::mt19937& random) {
  const Texts words{"float", "128", "64", "at::native::AddFunctor<int>", "größe", "{lambda(float)#1}"};
  std::string signature = random() % 2 == 0 ? "void ns::a_rather_long_name_for_an_elementwise_kernel<" : "k<";
  for (size_t arguments = random() % 12; arguments != 0; --arguments)
    signature += words[random() % words.size()] + ", ";
  return signature + "int>(int)";
}

TEST(ShortNames, always_fit_and_stay_distinct) {
  std::mt19937 random(1);
  for (size_t width = 24; width < 80; ++width) {
    Texts signatures(40);
    for (auto& signature : signatures) signature = random_signature(random);
    const auto names = shorten_names(signatures, width);
    for (const auto& name : names) EXPECT_LE(text_width(name), width) << name;
    EXPECT_EQ(std::set(names.begin(), names.end()).size(),
              std::set(signatures.begin(), signatures.end()).size());
  }
}

TEST(Units, round_up_into_the_next_unit) {
  EXPECT_EQ(format_number(999, Unit::Nanoseconds), "999 ns");
  EXPECT_EQ(format_number(9996, Unit::Nanoseconds), "10.0 us");
  EXPECT_EQ(format_number(999600, Unit::Bytes), "1.00 MB");
  EXPECT_EQ(exact_number(1e17), "100000000000000000");
}

std::string summary_of(const std::string& records, size_t top) {
  const auto file = std::filesystem::path(WARPTALLY_BINARY_DIR) / "tests" / "summary.jsonl";
  std::ofstream(file) << R"({"type":"run","schema":1})" << '\n' << records << R"({"type":"end"})" << '\n';
  std::ostringstream out;
  print_summary(out, {file}, top, 80);
  std::filesystem::remove(file);
  return out.str();
}

std::string kernel(const std::string& name, int requested_bytes, int total_ns = 9000) {
  return R"({"type":"kernel","kernel":")" + name + R"(","launches":10,"measured":1,"timed":9,"total_ns":)" +
         std::to_string(total_ns) + ',' +
         R"("metrics":{"gld_efficiency":0},"counters":{"gld_sectors":100,"gld_requested_bytes":)" +
         std::to_string(requested_bytes) + "}}\n";
}

TEST(Summary, puts_the_worst_kernel_first_and_says_what_it_left_out) {
  EXPECT_EQ(summary_of(kernel("fine", 2400, 900) + kernel("worst", 800, 9000), 1),
            "Time%      Time  Calls  Load%    (95%)    Wasted  Kernel\n"
            "~90.9  ~10.0 us     10  ~25.0  (3..77)  ~24.0 kB  worst\n"
            "~ scaled from the sampled launches to all of them.\n"
            "(95%): where the whole run's efficiency lies, if the samples leave much room. A\n"
            "  longer run or a higher `--overhead` leaves less, and `--sample all` none.\n"
            "1 of 2 rows. The others have 25.0% of the wasted bytes.\n"
            "  `warptally report --top 0` lists all.\n"
            "Wasted bytes need not cost time. `warptally explain` finds what does, and what a\n"
            "  fix would save.\n"
            "Any times that the program itself prints include warptally's measuring. For\n"
            "  those, run it alone.\n");
}

TEST(LiveView, leaves_our_own_time_out_of_the_idle_share) {
  const cli::ScratchFolder folder(testing::TempDir());
  const auto file = folder.path() / "window.jsonl";
  std::ofstream(file) << R"({"type":"run","schema":1,"pid":7})" << '\n'
                      << R"({"type":"kernel","kernel":"k","launches":2,"timed":2,"total_ns":600})" << '\n'
                      << R"({"type":"end","launches":2,"wall_ns":1000,"measuring_ns":200})" << '\n';
  LiveView view;
  view.add_times({file});
  EXPECT_EQ(view.idle(), Texts{"Process 7: 2 launches in 1.00 us, GPU idle ~25%."});
}

TEST(LiveView, keeps_a_kernels_figures_where_some_windows_did_not_read_its_code) {
  const cli::ScratchFolder folder(testing::TempDir());
  const auto window = [&](const std::string& code, const char* figures) {
    const auto file = folder.path() / "window.jsonl";
    std::ofstream(file) << R"({"type":"run","schema":1,"pid":7})" << '\n'
                        << R"({"type":"kernel","kernel":"k","mangled":"k",)"
                        << (code.empty() ? "" : R"("code":")" + code + R"(",)")
                        << R"("launches":1,"timed":1,"total_ns":90000,"measured":1,)" << figures << "}\n";
    return Paths{file};
  };
  const auto load_percent = [&](const char* timed, const char* bounded, const char* counted) {
    LiveView view;
    view.add_times(window(timed, R"("metrics":{})"));
    view.add_measures(window(bounded, R"("metrics":{"l1_busy_ns":9},"counters":{"l1_busy_ns":9})"));
    view.add_measures(window(
        counted, R"("metrics":{"gld_efficiency":25},"counters":{"gld_sectors":1,"gld_requested_bytes":8})"));
    const Table table = view.table(1);
    const auto column = std::ranges::find(table.columns, "Load%", &Column::title);
    return table.rows.at(0).at(column - table.columns.begin()).number;
  };
  EXPECT_EQ(load_percent("0000000a", "0000000a", ""), 25);
  EXPECT_EQ(load_percent("", "", "0000000a"), 25);
  EXPECT_EQ(load_percent("0000000a", "0000000a", "0000000b"), std::nullopt);
}

TEST(Summary, shows_time_tables_for_timing_alone_or_with_api_calls) {
  EXPECT_TRUE(summary_of("{\"type\":\"kernel\",\"kernel\":\"k\",\"launches\":1,\"total_ns\":5}\n", 0)
                  .starts_with("Kernels and copies"));
  const std::string api = "{\"type\":\"api\",\"name\":\"cudaFree\",\"calls\":1,\"total_ns\":5}\n";
  EXPECT_NE(summary_of(kernel("k", 800) + api, 0).find("cudaFree"), std::string::npos);
}

}  // namespace
}  // namespace warptally::report
