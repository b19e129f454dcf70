#include "collection/cluster/stored_embeddings.h"

#include <fmt/format.h>

#include <cstring>

#include "core/error.h"
#include "engine/import/npy.h"

namespace facemill::cluster {
namespace {

const Output* stored_output(const FaceRecord& face) {
  const auto found = std::find_if(face.outputs.rbegin(), face.outputs.rend(), [](const Output& output) {
    return output.step == "embed" && output.member.empty();
  });
  return found == face.outputs.rend() ? nullptr : &*found;
}

}  // namespace

bool StoredEmbeddings::has(const FaceRecord& face) {
  return !face.embedding.empty() || stored_output(face) != nullptr;
}

people::Embedding StoredEmbeddings::of(const FaceRecord& face) {
  if (!face.embedding.empty()) return face.embedding;
  const Output& output = *stored_output(face);
  const Array& array = open(output.path);
  const Index row = output.row.value_or(0);
  const std::size_t row_bytes = array.length * sizeof(float);
  const Bytes bytes = array.file.read_range(array.start + row * row_bytes, row_bytes);
  if (row >= array.rows || bytes.size() != row_bytes)
    throw InputError("bad_record", fmt::format("{} has no row {}", output.path, row));
  people::Embedding embedding(array.length);
  std::memcpy(embedding.data(), bytes.data(), row_bytes);
  return embedding;
}

const StoredEmbeddings::Array& StoredEmbeddings::open(const std::string& path) {
  if (last_ && last_->path == path) return *last_;
  File file = File::to_read(path);
  const auto [shape, type, start] = net::read_npy_header(file.read_range(0, 512), path);
  const Index length = shape.rank() == 1 || shape.rank() == 2 ? shape[shape.rank() - 1] : 0;
  if (type != DataType::f32 || length < 2 || length > static_cast<Index>(people::max_embedding_length))
    throw InputError("bad_record", fmt::format("{} does not hold rows of 2 to {} float32 numbers", path,
                                               people::max_embedding_length));
  return last_.emplace(Array{path, std::move(file), start, shape.elements() / length, length});
}

}  // namespace facemill::cluster
