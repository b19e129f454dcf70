#pragma once

#include <memory>
#include <string>

#include "core/bytes.h"

struct evp_md_ctx_st;

namespace facemill::models {

/// The hash of bytes that come a piece at a time.
class Sha256 {
 public:
  Sha256();

  void add(ByteView piece);
  /// Gives the hash in lower-case hexadecimal. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace facemill::models
