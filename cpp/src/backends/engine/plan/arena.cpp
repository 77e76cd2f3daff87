#include <algorithm>
#include <map>
#include <utility>

#include "backends/engine/graph/refusal.h"
#include "backends/engine/plan/schedule.h"

namespace edgert::engine {
namespace {

// A buffer's history through the steps.
struct Life {
  struct Reader {
    int output;
    const Read* read;
  };

  std::vector<Read> reads;  // Those of the layer that writes it.
  std::vector<Reader> readers;
  int first_step = -1;
  int band = 0;  // The rows of its first step. Every step starts at a multiple of it.
  int written = 0;
  int kept = 0;
  // The runs of steps during which it holds rows. A ring that is used up between them, as a
  // depthwise layer's often is, can share its memory, and so its place in the cache.
  std::vector<Span> busy;
  bool holds_rows = false;
};

bool are_busy_together(const Life& a, const Life& b) {
  for (auto x = a.busy.begin(), y = b.busy.begin(); x != a.busy.end() && y != b.busy.end();) {
    if (x->first < y->last && y->first < x->last) return true;
    x->last < y->last ? ++x : ++y;
  }
  return false;
}

// The first row of a buffer that a reader has still to read.
int first_needed(const Network& network, const std::vector<Life>& lives, const Life& life,
                 int written) {
  int first = written;
  for (const auto& [output, read] : life.readers) {
    if (!read->rows) return 0;
    const int next = lives[output].written;
    if (next < network.buffers[output].rows()) first = std::min(first, read->rows(next).first);
  }
  return first;
}

std::vector<Life> trace_lives(const Network& network, const std::vector<Step>& steps) {
  std::vector<Life> lives(network.buffers.size());
  for (const auto& layer : network.layers) {
    for (const Read& read : lives[layer->output].reads = layer->reads())
      lives[read.buffer].readers.push_back({layer->output, &read});
  }
  for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
    const auto& [layer, rows] = steps[i];
    Life& life = lives[layer->output];
    if (life.first_step < 0) {
      life.first_step = i;
      life.band = layer->by_rows() ? rows.last : network.buffers[layer->output].rows();
    }
    if (!std::exchange(life.holds_rows, true)) life.busy.push_back({i, i});
    life.busy.back().last = i + 1;
    life.kept = std::max(life.kept, rows.last - first_needed(network, lives, life, rows.first));
    life.written = rows.last;
    for (const Read& read : life.reads) {
      Life& source = lives[read.buffer];
      if (source.busy.empty()) continue;
      source.busy.back().last = i + 1;
      source.holds_rows =
          first_needed(network, lives, source, source.written) < source.written || !read.rows;
    }
  }
  return lives;
}

}  // namespace

std::int64_t place_buffers(Network& network, const std::vector<Step>& steps) {
  constexpr std::int64_t kLine = 16;  // Floats in a cache line.
  const std::vector<Life> lives = trace_lives(network, steps);
  std::multimap<std::int64_t, int> living;  // By place.
  std::int64_t total = 0;
  for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
    const int number = steps[i].layer->output;
    const Life& life = lives[number];
    Buffer& buffer = network.buffers[number];
    if (life.first_step != i || buffer.home != Buffer::Home::kArena) continue;
    if (buffer.pitch != 0) {
      // In whole bands, so that no step's rows wrap around.
      buffer.kept_rows =
          std::min(buffer.rows(), (life.kept + life.band - 1) / life.band * life.band);
      buffer.size = std::int64_t{buffer.kept_rows} * buffer.width * buffer.pitch;
    }
    // The lowest gap that fits is also the likeliest to be in the cache.
    buffer.place = 0;
    for (auto other = living.begin(); other != living.end();) {
      if (lives[other->second].busy.back().last <= i) {
        other = living.erase(other);
        continue;
      }
      if (other->first - buffer.place >= buffer.size) break;
      const std::int64_t end = other->first + network.buffers[other->second].size;
      if (are_busy_together(life, lives[other->second]))
        buffer.place = std::max(buffer.place, (end + kLine - 1) / kLine * kLine);
      ++other;
    }
    living.emplace(buffer.place, number);
    total = std::max(total, (buffer.place + buffer.size + kLine - 1) / kLine * kLine);
    require_shape(total <= 1 << 29, "a run would need more than 2 GiB");
  }
  return total;
}

}  // namespace edgert::engine
