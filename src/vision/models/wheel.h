#pragma once

#include <string>

namespace facemill::models {

/// A Python wheel, which lies in a scratch folder while this lives. It is downloaded by pip, since pip knows
/// the user's mirrors and credentials.
class Wheel {
 public:
  explicit Wheel(const std::string& requirement);
  Wheel(const Wheel&) = delete;
  Wheel& operator=(const Wheel&) = delete;
  ~Wheel();

  /// Throws ModelError, with pip's last words, if the wheel has not come.
  const std::string& path() const;

 private:
  std::string folder_;
  std::string path_;
  std::string complaint_;
};

}  // namespace facemill::models
