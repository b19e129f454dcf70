// Finds the samples of a tar.
#pragma once

#include <functional>

#include "codec/tar/tar.h"
#include "core/system/lines.h"

namespace facemill::pipeline {

struct TarVisitor {
  std::function<void(TarSample)> sample;
  /// Links, devices, `._*` files and WebDataset's own notes.
  std::function<void(const std::string& name)> passed_over = [](const std::string&) {};
  /// Members that lie too far from the rest of their sample, in a tar that is read only once.
  std::function<void(TarSample)> parted = [](const TarSample&) {};
  /// Whether the members are wanted for long, so that any contents that they bring must wait on disk.
  bool keeps_members = false;
};

// These throw InputError where the tar turns out to be damaged, after visiting the samples before that. Side
// files that do not lie beside their picture are joined to it: in a plain file wherever they are, and
// otherwise within some thousand samples.

void scan_tar(const std::string& path, const TarVisitor& visitor);
void scan_tar(const std::string& name, const ByteSource& bytes, const TarVisitor& visitor);

}  // namespace facemill::pipeline
