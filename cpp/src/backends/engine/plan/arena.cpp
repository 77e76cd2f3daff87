#include <algorithm>
#include <map>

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
  int last_step = -1;
  int band = 0;  // The rows of its first step. Every step starts at a multiple of it.
  int written = 0;
  int kept = 0;
};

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
    life.last_step = i;
    for (const Read& read : life.reads) lives[read.buffer].last_step = i;
    life.kept = std::max(life.kept, rows.last - first_needed(network, lives, life, rows.first));
    life.written = rows.last;
  }
  return lives;
}

}  // namespace

std::int64_t place_buffers(Network& network, const std::vector<Step>& steps) {
  constexpr std::int64_t kLine = 16;  // Floats in a cache line.
  const std::vector<Life> lives = trace_lives(network, steps);
  std::map<std::int64_t, int> living;  // By place.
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
      if (lives[other->second].last_step < i) {
        other = living.erase(other);
      } else if (other->first - buffer.place >= buffer.size) {
        break;
      } else {
        buffer.place =
            (other->first + network.buffers[other->second].size + kLine - 1) / kLine * kLine;
        ++other;
      }
    }
    living[buffer.place] = number;
    total = std::max(total, (buffer.place + buffer.size + kLine - 1) / kLine * kLine);
    require_shape(total <= 1 << 29, "a run would need more than 2 GiB");
  }
  return total;
}

}  // namespace edgert::engine
