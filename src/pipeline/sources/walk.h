// The image files below a folder.
#pragma once

#include <functional>
#include <string>

namespace facemill::pipeline {

struct WalkVisitor {
  /// Whether a file or folder, by its canonical path, is one that the run itself writes.
  std::function<bool(const std::string& canonical, bool is_folder)> is_output;
  /// `name` is the path below the root.
  std::function<void(const std::string& path, const std::string& name)> image;
  std::function<void(const std::string& path, const std::string& name, const std::string& cause)> unreadable;
  /// Any other file.
  std::function<void(const std::string& path, const std::string& name)> other;
};

/// Visits each folder's entries in the order of their names' bytes. A file counts as an image by its
/// extension or else by its content, so that a damaged photo is reported and a caption is not. Links are
/// followed, except to folders that the walk covers anyway or that lead back to it.
void walk_folder(const std::string& root, const WalkVisitor& visitor);

}  // namespace facemill::pipeline
