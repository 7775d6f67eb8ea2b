#include "report/diagnosis/source_text.h"

#include <gtest/gtest.h>

namespace warptally::report {
namespace {

using Elements = std::set<std::string>;

TEST(SourceText, AnElementIsTheSameHoweverItIsSpaced) {
  EXPECT_EQ(elements_in("sum += x[i + 1];"), elements_in("most = fmaxf(most, x[ i+1 ]);"));
  EXPECT_NE(elements_in("x[i + 1]"), elements_in("x[i + 2]"));
  EXPECT_NE(elements_in("x[i]"), elements_in("y[i]"));
  EXPECT_EQ(elements_in("x[key[i]] = 0;  // not y[i]"), (Elements{"x[key[i]", "key[i"}));
}

TEST(SourceText, TritonsElementIsItsAddress) {
  EXPECT_EQ(elements_in("a = tl.load(x + at, mask=m)"), elements_in("b = tl.load(x+at, other=0)  # again"));
  EXPECT_NE(elements_in("tl.load(x + at)"), elements_in("tl.load(y + at)"));
  EXPECT_EQ(elements_in("tl.exp(x)"), Elements{});
}

TEST(SourceText, TextThatIsCutOffIsReadAsFarAsItGoes) {
  EXPECT_EQ(elements_in("x[i +"), Elements{"x[i+"});
  for (const char* text : {"", "(", "[", "])"}) {
    EXPECT_EQ(elements_in(text), Elements{}) << text;
    EXPECT_EQ(precise_function_in(text), "") << text;
  }
}

TEST(SourceText, OnlyAWholeNameIsAPreciseFunction) {
  EXPECT_EQ(precise_function_in("y = 2 * powf(x, 2.2f);"), "powf");
  EXPECT_EQ(precise_function_in("y = std::exp(x);"), "exp");
  for (const char* text : {"__expf(x)", "rsqrtf(x)", "catalog(x)", "y = x;  // as exp(x)"})
    EXPECT_EQ(precise_function_in(text), "") << text;
}

TEST(SourceText, ACommentDoesNotDivide) {
  EXPECT_TRUE(divides("row = i / width;"));
  EXPECT_TRUE(divides("column = i % width"));
  EXPECT_FALSE(divides("row = i * width;  // 50% of a/b"));
}

}  // namespace
}  // namespace warptally::report
