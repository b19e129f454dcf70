#pragma once

#include "core/system/file.h"
#include "pipeline/records/record.h"
#include "vision/people/embedding.h"

namespace facemill::cluster {

/// Reads the embeddings that `embed -o` wrote, by the outputs that records list. For one thread.
class StoredEmbeddings {
 public:
  static bool has(const FaceRecord& face);

  /// From the record if it is there. Requires `has(face)`. Throws InputError.
  people::Embedding of(const FaceRecord& face);

 private:
  struct Array {
    std::string path;
    File file;
    std::size_t start = 0;  ///< Of its numbers.
    Index rows = 0;
    Index length = 0;
  };

  const Array& open(const std::string& path);

  std::optional<Array> last_;
};

}  // namespace facemill::cluster
