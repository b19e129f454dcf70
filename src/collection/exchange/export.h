#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "collection/exchange/formats.h"
#include "core/system/publish.h"
#include "pipeline/sources/stored_records.h"

namespace facemill::exchange {

struct ExportSettings {
  Format format;
  std::string path;                   ///< "-" for stdout.
  std::optional<std::size_t> points;  ///< By default, as the format and the records have them.
  Replace replace = Replace::no;
  bool originals = false;  ///< Redacted records give their photos and all their names too.
};

/// Gathers records, and writes their labels.
class Exporter {
 public:
  explicit Exporter(ExportSettings settings) : settings_(std::move(settings)) {}

  /// Throws InputError, and leaves the record out.
  void add(Record record);
  /// Throws UsageError if a file is in the way.
  void write(InputGuard& inputs);

  const labels::DataSet& labelled() const { return set_; }

 private:
  std::string file_name(const Record& record) const;
  Record redacted_picture(const Record& record);
  std::vector<Point> points_of(const FaceRecord& face);
  void place_picture(const Record& source, const std::string& path, const InputGuard& inputs);
  void write_yolo(const InputGuard& inputs);

  ExportSettings settings_;
  pipeline::RecordPictures pictures_;
  labels::DataSet set_;
  std::vector<Record> sources_;      ///< Where each photo's picture is.
  std::set<std::string> originals_;  ///< The files that the records are of.
  std::set<std::pair<std::string, std::optional<int>>> names_;
};

}  // namespace facemill::exchange
