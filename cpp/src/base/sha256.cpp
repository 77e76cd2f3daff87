#include "base/sha256.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iomanip>

#include "base/text.h"

namespace edgert {
namespace {

using Word = std::uint32_t;
using State = std::array<Word, 8>;
using Block = std::array<char, 64>;

// The standard's constants: the first 32 fractional bits of a root of each of the first primes.
template <std::size_t kCount, typename Root>
std::array<Word, kCount> fractions(const Root& root) {
  std::array<Word, kCount> words{};
  for (std::size_t found = 0, number = 2; found < kCount; ++number) {
    std::size_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor < number) continue;
    const double value = root(static_cast<double>(number));
    words[found++] = static_cast<Word>(std::ldexp(value - std::floor(value), 32));
  }
  return words;
}

Word turn(Word word, int bits) { return word >> bits | word << (32 - bits); }

void absorb(State& state, const Block& block, const std::array<Word, 64>& rounds) {
  std::array<Word, 64> words{};
  for (std::size_t i = 0; i < block.size(); ++i)
    words[i / 4] = words[i / 4] << 8 | static_cast<unsigned char>(block[i]);
  for (std::size_t i = 16; i < words.size(); ++i) {
    const Word far = words[i - 15];
    const Word near = words[i - 2];
    words[i] = words[i - 16] + (turn(far, 7) ^ turn(far, 18) ^ far >> 3) + words[i - 7] +
               (turn(near, 17) ^ turn(near, 19) ^ near >> 10);
  }
  State next = state;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto [a, b, c, d, e, f, g, h] = next;
    const Word carried =
        h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + rounds[i] + words[i];
    const Word mixed = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    next = {carried + mixed, a, b, c, d + carried, e, f, g};
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += next[i];
}

}  // namespace

std::string sha256(std::istream& in) {
  State state = fractions<8>([](double prime) { return std::sqrt(prime); });
  const auto rounds = fractions<64>([](double prime) { return std::cbrt(prime); });
  Block block{};
  std::uint64_t bytes = 0;
  for (; in.read(block.data(), block.size()); bytes += block.size()) absorb(state, block, rounds);
  const auto last = static_cast<std::size_t>(in.gcount());
  const std::uint64_t bits = (bytes + last) * 8;
  std::fill(block.begin() + last, block.end(), 0);
  block[last] = '\x80';
  if (last >= block.size() - sizeof bits) {
    absorb(state, block, rounds);
    block.fill(0);
  }
  for (std::size_t i = 0; i < sizeof bits; ++i) block[63 - i] = static_cast<char>(bits >> 8 * i);
  absorb(state, block, rounds);
  return join(state, "",
              [](Word word) { return concat(std::hex, std::setw(8), std::setfill('0'), word); });
}

}  // namespace edgert
