#include "parsers.h"

#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <random>

namespace edgert::testing {
namespace {

constexpr const char* kSidecar =
    "format 1\nsha256 00\nmodel 1\ninput \"a \\\" b\" 1,-1\noutput \"c\" scalar\n"
    "preprocess \"a \\\" b\" color=bgr scale=1/255 mean=0.5\nmodel 2\nend\n";

constexpr const char* kHead =
    "boxes format=yolov8 output=a%20b%25 keypoints=17 min_score=0.25 nms=no quant_scale=1/255,2";

std::string test_model(const char* name) {
  std::ifstream file(std::string(EDGERT_TEST_MODELS "/") + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Of 3000 damaged copies.
int count_accepted(Parser parser, const std::string& good) {
  EXPECT_TRUE(parse_as(parser, good));
  std::mt19937 random(5);
  int accepted = 0;
  for (int turn = 0; turn < 3000; ++turn) {
    std::string bytes = good;
    for (int edit = 0; edit <= turn % 3; ++edit) {
      const auto letter =
          turn % 2 == 0 ? static_cast<char>(random()) : good[random() % good.size()];
      const std::size_t at = random() % bytes.size();
      bytes.replace(at, turn % 4 == 0 ? random() % 9 : 1, 1, letter);
    }
    if (turn % 5 == 0) bytes.resize(random() % bytes.size());
    accepted += static_cast<int>(parse_as(parser, bytes));
  }
  return accepted;
}

TEST(Parsers, WhatFuzzingFoundStaysMended) {
  EXPECT_FALSE(parse_as(Parser::kSidecar, "format 1\nsha256 0\nmodel 1\ninput \"a\rb\" 1\nend\n"));
}

TEST(Parsers, DamagedFilesAreRefusedOrReadWhole) {
  const std::string nef = test_model("KL630.nef");
  EXPECT_GT(count_accepted(Parser::kSidecar, kSidecar), 100);
  EXPECT_GT(count_accepted(Parser::kHead, kHead), 100);
  EXPECT_GT(count_accepted(Parser::kNefHeader, nef.substr(0, 80)), 100);
  EXPECT_GT(count_accepted(Parser::kOmHeader, test_model("static.om")), 100);
  EXPECT_LT(count_accepted(Parser::kNef, nef), 100);  // Only where an edit changed nothing.
}

}  // namespace
}  // namespace edgert::testing
