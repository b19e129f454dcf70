#pragma once

#include "collection/exchange/sidecars.h"
#include "pipeline/records/record.h"

namespace facemill::exchange {

/// Writes records' faces into XMP sidecars, one record at a time.
class XmpExporter {
 public:
  struct Counts {
    std::size_t sidecars = 0;  ///< Those that have changed.
    std::size_t faces = 0;
    std::size_t named = 0;
    std::size_t disputed = 0;  ///< As in labels::Sidecar.
  };

  /// With no `folder`, each sidecar lies beside its photo. `originals` names even the faces that were hidden.
  XmpExporter(std::string folder, bool originals) : folder_(std::move(folder)), originals_(originals) {}

  /// Throws InputError, and leaves a sidecar that it cannot update as it was.
  void add(Record record);
  const Counts& counts() const { return counts_; }

 private:
  std::string folder_;
  bool originals_;
  Sidecars sidecars_;
  std::map<std::string, std::string> photos_by_place_;  ///< Below the folder.
  Counts counts_;
};

}  // namespace facemill::exchange
