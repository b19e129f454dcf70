#include "vision/people/all_pairs.h"

#include <algorithm>

#include "core/system/signals.h"
#include "ops/face/nearest.h"
#include "ops/graph/reductions.h"

namespace facemill::people {
namespace {

using Half = std::uint16_t;

constexpr Index tile_candidates = 2048;
/// A thread reads each query's scores, and so many fill the largest GPU.
constexpr Index most_tile_queries = Index{1} << 18U;
/// Tensor cores want rows of whole 16 bytes.
constexpr Index row_step = 8;

/// A row for each.
std::vector<Half> rows_of(Vectors vectors, Index depth) {
  std::vector<Half> rows(vectors.starts.size() * depth);
  for (Index row = 0; const float* vector : vectors.starts)
    std::transform(vector, vector + vectors.length, &rows[depth * row++], float_to_half);
  return rows;
}

/// A column for each.
std::vector<Half> columns_of(Vectors vectors, Index depth, Index columns) {
  std::vector<Half> all(depth * columns);
  for (Index column = 0; const float* vector : vectors.starts) {
    for (std::size_t i = 0; i < vectors.length; ++i) all[i * columns + column] = float_to_half(vector[i]);
    ++column;
  }
  return all;
}

/// `count` rows of `columns` numbers.
std::vector<int> search_tile(Backend& backend, std::span<const Half> candidates, const Buffer& queries,
                             int depth, int columns, int count) {
  const Index total = std::ssize(candidates) / depth;
  const Index most_rows = std::min(total, tile_candidates);
  const Buffer tile = backend.allocate(most_rows * depth * sizeof(Half));
  const Buffer scores = backend.allocate(most_rows * columns * sizeof(Half));
  const Index places = Index{count} * columns;
  const Buffer best = backend.allocate(places * sizeof(float));
  const Buffer numbers = backend.allocate(places * sizeof(int));
  for (Index first = 0; first < total; first += most_rows) {
    stop_if_signalled();
    const Index rows = std::min(most_rows, total - first);
    backend.upload(Span<Half>(tile, rows * depth),
                   std::span(candidates).subspan(first * depth, rows * depth));
    ops::Walk<2> walk;
    walk.wrap(columns, {0, 1});
    walk.wrap(rows, {depth, 0});
    backend.run(ops::MatrixProduct{{scores.get(), DataType::f16, rows * columns},
                                   {tile.get(), DataType::f16, rows * depth},
                                   {queries.get(), DataType::f16, Index{depth} * columns},
                                   walk,
                                   depth,
                                   columns});
    backend.run(ops::KeepBest{static_cast<const Half*>(scores.get()), columns, static_cast<int>(rows),
                              static_cast<int>(first), count, static_cast<float*>(best.get()),
                              static_cast<int*>(numbers.get())});
  }
  return backend.download(static_cast<const int*>(numbers.get()), places);
}

}  // namespace

std::vector<int> nearest_of_all(Backend& backend, Vectors candidates, Vectors queries, std::size_t count) {
  std::vector<int> nearest(queries.starts.size() * count, -1);
  if (candidates.starts.empty()) return nearest;
  const Index depth = round_up(static_cast<Index>(candidates.length), row_step);
  const std::vector<Half> rows = rows_of(candidates, depth);
  const auto budget = static_cast<Index>(backend.traits().activation_budget / sizeof(Half));
  const Index at_once = std::clamp(budget / std::max(tile_candidates, depth), row_step, most_tile_queries);
  for (Index first = 0; first < std::ssize(queries.starts); first += at_once) {
    const Index some = std::min(at_once, std::ssize(queries.starts) - first);
    const Index columns = round_up(some, row_step);
    const Buffer tile =
        backend.upload(columns_of({queries.starts.subspan(first, some), queries.length}, depth, columns));
    const std::vector<int> found = search_tile(backend, rows, tile, static_cast<int>(depth),
                                               static_cast<int>(columns), static_cast<int>(count));
    for (Index query = 0; query < some; ++query) {
      for (std::size_t place = 0; place < count; ++place)
        nearest[(first + query) * count + place] = found[place * columns + query];
    }
  }
  return nearest;
}

}  // namespace facemill::people
