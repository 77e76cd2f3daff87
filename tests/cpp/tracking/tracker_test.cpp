#include "edgert/tracker.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tracking/assignment.h"

namespace edgert {
namespace {

using Offers = std::vector<std::vector<Offer>>;

// Tries every choice. `taken` has a bit for each column.
double best_sum(const Offers& offers, std::size_t row = 0, unsigned taken = 0) {
  if (row == offers.size()) return 0;
  double best = best_sum(offers, row + 1, taken);
  for (const Offer& offer : offers[row]) {
    const unsigned bit = 1U << offer.column;
    if ((taken & bit) == 0)
      best = std::max(best, offer.gain + best_sum(offers, row + 1, taken | bit));
  }
  return best;
}

TEST(Assignment, GainsAsMuchAsTheBestOfAllChoices) {
  std::mt19937 random(0);
  for (int trial = 0; trial < 500; ++trial) {
    const int columns = static_cast<int>(random() % 7);
    Offers offers(random() % 7);
    for (auto& row : offers) {
      for (int column = 0; column < columns; ++column) {
        if (random() % 3 != 0) row.push_back({column, static_cast<double>(1 + random() % 9)});
      }
    }
    const std::vector<int> chosen = assign(offers, columns);
    double sum = 0;
    for (std::size_t row = 0; row < offers.size(); ++row) {
      for (const Offer& offer : offers[row]) sum += offer.column == chosen[row] ? offer.gain : 0;
    }
    for (int column = 0; column < columns; ++column)
      ASSERT_LE(std::count(chosen.begin(), chosen.end(), column), 1);
    ASSERT_EQ(sum, best_sum(offers)) << "trial " << trial;
  }
}

TEST(Tracker, KeepsOneObjectAmidClutterWithinItsLimit) {
  std::mt19937 random(0);
  std::uniform_real_distribution<double> place(0, 300);
  TrackerOptions options;
  options.max_tracks = 25;
  Tracker tracker(options);
  for (int frame = 0; frame < 200; ++frame) {
    std::vector<Box> boxes = {{3.0 * frame, 0, 3.0 * frame + 40, 80}};
    std::vector<float> scores = {0.9F};
    std::vector<int> classes = {0};
    for (auto clutter = random() % 40; clutter > 0; --clutter) {
      const double x = place(random);
      const double y = place(random);
      boxes.push_back({x, y, x + place(random), y + place(random)});
      scores.push_back(0.4F);
      classes.push_back(static_cast<int>(1 + random() % 2));
    }
    ASSERT_EQ(tracker.update(boxes, scores, classes, frame / 30.0)[0], frame > 0 ? 1 : -1);
    ASSERT_LE(tracker.size(), options.max_tracks);
  }
}

}  // namespace
}  // namespace edgert
