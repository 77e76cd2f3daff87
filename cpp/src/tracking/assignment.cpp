// The Hungarian method on a sparse graph: each row enters by the cheapest chain of displacements,
// which Dijkstra's search finds. A row that goes without takes a spare column of its own.
#include "tracking/assignment.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

namespace edgert {
namespace {

constexpr double kUnreached = std::numeric_limits<double>::infinity();

class Assigner {
 public:
  Assigner(const std::vector<std::vector<Offer>>& offers, int columns)
      : offers_(offers),
        first_spare_(columns),
        columns_(columns + offers.size()),
        column_of_(offers.size(), kUnassigned),
        profit_(offers.size()) {}

  void add(int row) {
    reach_from(row, 0);
    int end = nearest();
    while (columns_[end].row != kUnassigned) {
      reach_from(columns_[end].row, columns_[end].distance);
      end = nearest();
    }
    // These prices keep every step's cost at 0 or above, which the next search needs.
    const double length = columns_[end].distance;
    profit_[row] -= length;
    for (const int reached : reached_) {
      Column& column = columns_[reached];
      if (column.settled && reached != end) {
        column.price += length - column.distance;
        profit_[column.row] -= length - column.distance;
      }
      column.distance = kUnreached;
      column.settled = false;
    }
    while (end != kUnassigned) {
      columns_[end].row = columns_[end].reached_from;
      std::swap(end, column_of_[columns_[end].row]);
    }
    reached_.clear();
    queue_.clear();
  }

  std::vector<int> result() && {
    for (int& column : column_of_) column = column < first_spare_ ? column : kUnassigned;
    return std::move(column_of_);
  }

 private:
  struct Column {
    int row = kUnassigned;
    double price = 0;
    double distance = kUnreached;
    int reached_from = kUnassigned;
    bool settled = false;
  };

  void reach_from(int row, double so_far) {
    const auto reach = [&](const Offer& offer) {
      Column& column = columns_[offer.column];
      const double distance = so_far + profit_[row] + column.price - offer.gain;
      if (column.settled || distance >= column.distance) return;
      if (column.distance == kUnreached) reached_.push_back(offer.column);
      column.distance = distance;
      column.reached_from = row;
      queue_.emplace_back(distance, offer.column);
      std::push_heap(queue_.begin(), queue_.end(), std::greater<>());
    };
    for (const Offer& offer : offers_[row]) reach(offer);
    reach({first_spare_ + row, 0});
  }

  // There always is one, since the entering row's spare column is free.
  int nearest() {
    while (true) {
      std::pop_heap(queue_.begin(), queue_.end(), std::greater<>());
      const int column = queue_.back().second;
      queue_.pop_back();
      if (!std::exchange(columns_[column].settled, true)) return column;
    }
  }

  const std::vector<std::vector<Offer>>& offers_;
  int first_spare_;
  std::vector<Column> columns_;
  std::vector<int> column_of_;
  std::vector<double> profit_;
  std::vector<int> reached_;
  std::vector<std::pair<double, int>> queue_;
};

}  // namespace

std::vector<int> assign(const std::vector<std::vector<Offer>>& offers_by_row, int columns) {
  Assigner assigner(offers_by_row, columns);
  for (int row = 0; row < static_cast<int>(offers_by_row.size()); ++row) {
    if (!offers_by_row[row].empty()) assigner.add(row);
  }
  return std::move(assigner).result();
}

}  // namespace edgert
