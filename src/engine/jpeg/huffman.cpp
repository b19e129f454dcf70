#include "engine/jpeg/huffman.h"

#include <algorithm>
#include <set>

namespace facemill::jpeg {
namespace {

constexpr int symbol_count = 256;
/// An extra symbol, which is as rare as can be, takes the code of all ones that no file may use.
constexpr int reserved_symbol = symbol_count;

/// By symbol, or by length.
using Numbers = std::array<int, symbol_count + 1>;

/// Huffman's own method. Of equally rare groups, the one with the higher symbol is joined first.
Numbers unlimited_lengths(const std::array<int, symbol_count>& counts) {
  Numbers lengths{};
  Numbers groups{};
  std::set<std::pair<Index, int>> rarest;  // A group's count, and the negative of the symbol that names it.
  for (int symbol = 0; symbol <= reserved_symbol; ++symbol) {
    groups[symbol] = symbol;
    if (const int count = symbol == reserved_symbol ? 1 : counts[symbol]; count > 0)
      rarest.emplace(count, -symbol);
  }
  while (rarest.size() > 1) {
    const auto [count, name] = rarest.extract(rarest.begin()).value();
    const auto [other_count, other_name] = rarest.extract(rarest.begin()).value();
    rarest.emplace(count + other_count, name);
    for (int symbol = 0; symbol <= reserved_symbol; ++symbol) {
      if (groups[symbol] == -other_name) groups[symbol] = -name;
      if (groups[symbol] == -name) ++lengths[symbol];
    }
  }
  return lengths;
}

/// Codes that are too long come in pairs. One moves up to their parent, and the other becomes the sibling of
/// the longest code that is shorter than that.
void limit_lengths(Numbers& per_length) {
  for (int length = symbol_count; length > HuffmanTable::longest_code; --length) {
    while (per_length[length] > 0) {
      int shorter = length - 2;
      while (per_length[shorter] == 0) --shorter;
      per_length[length] -= 2;
      per_length[length - 1] += 1;
      per_length[shorter] -= 1;
      per_length[shorter + 1] += 2;
    }
  }
}

HuffmanTable fitted_table(const std::array<int, symbol_count>& counts) {
  const Numbers lengths = unlimited_lengths(counts);
  std::vector<std::uint8_t> used;
  Numbers per_length{};
  for (int symbol = 0; symbol <= reserved_symbol; ++symbol) {
    if (lengths[symbol] == 0) continue;
    ++per_length[lengths[symbol]];
    if (symbol != reserved_symbol) used.push_back(static_cast<std::uint8_t>(symbol));
  }
  if (used.empty()) return {};
  limit_lengths(per_length);
  --*std::find_if(per_length.rbegin(), per_length.rend(), [](int count) { return count > 0; });
  std::ranges::stable_sort(used, {}, [&](int symbol) { return lengths[symbol]; });

  HuffmanTable table;
  std::copy_n(per_length.begin() + 1, table.counts.size(), table.counts.begin());
  std::ranges::copy(used, table.symbols.begin());
  return table;
}

}  // namespace

ops::PerSymbol<ops::CodeWord> code_words(const HuffmanTables& tables) {
  ops::PerSymbol<ops::CodeWord> words;
  for (std::size_t table = 0; table < tables.size(); ++table) {
    const auto* symbol = tables[table].symbols.data();
    for (unsigned bits = 1, code = 0; bits <= HuffmanTable::longest_code; ++bits, code *= 2) {
      for (int i = 0; i < tables[table].counts[bits - 1]; ++i)
        words[table][*symbol++] = {static_cast<std::uint16_t>(code++), static_cast<std::uint16_t>(bits)};
    }
  }
  return words;
}

HuffmanTables fitted_codes(const ops::PerSymbol<int>& counts) {
  HuffmanTables tables;
  std::ranges::transform(counts, tables.begin(), fitted_table);
  return tables;
}

}  // namespace facemill::jpeg
