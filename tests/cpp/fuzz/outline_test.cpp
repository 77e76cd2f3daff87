#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <random>

#include "backends/ort/file_outline.h"

namespace edgert::ort {
namespace {

TEST(Parsers, ADamagedOnnxFileIsOutlinedAsFarAsItGoes) {
  std::ifstream file(EDGERT_TEST_MODELS "/classifier.onnx", std::ios::binary);
  const std::string good{std::istreambuf_iterator<char>(file), {}};
  const std::string path = ::testing::TempDir() + "outline" + std::to_string(getpid());
  const auto has_metadata = [&](const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    return read_outline(path).metadata.count("edgert.format") == 1;
  };
  EXPECT_TRUE(has_metadata(good));
  EXPECT_FALSE(has_metadata(good.substr(0, good.size() / 2)));
  // A length near 2^64 must not wrap round to the start.
  EXPECT_FALSE(has_metadata("\x3a\xf5\xff\xff\xff\xff\xff\xff\xff\xff\x01" + good));

  constexpr std::size_t kNodeBytes = 300;  // The weights follow, and are skipped unread.
  std::mt19937 random(5);
  int survived = 0;
  for (int turn = 0; turn < 300; ++turn) {
    std::string bytes = good;
    for (int edit = 0; edit <= turn % 3; ++edit)
      bytes[random() % kNodeBytes] = static_cast<char>(random());
    survived += static_cast<int>(has_metadata(bytes));
  }
  EXPECT_GT(survived, 270);  // The metadata lies beyond the graph, whose length still holds.
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace edgert::ort
