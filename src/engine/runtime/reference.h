#pragma once

#include "engine/runtime/backend.h"
#include "engine/runtime/host_memory.h"

namespace facemill {

/// Runs every job as it stands, in host memory, on the calling thread. The other back ends are tested
/// against it, and the CPU back end builds on it.
class ReferenceBackend : public Backend {
 public:
  ReferenceBackend();

  using Backend::allocate;
  using Backend::download;
  using Backend::upload;

  const Traits& traits() const override { return traits_; }
  Buffer allocate(std::size_t bytes) override { return memory_.allocate(bytes); }
  std::size_t peak_bytes() const override { return memory_.peak_bytes(); }

  void wait() override {}

  Picture upload(const Image& image) override { return {.pixels = image.pixels, .owner = image.owner}; }
  std::vector<Image> download(std::span<const Picture> pictures) override;

 protected:
  ReferenceBackend(Traits traits, HostMemory::Reuse reuse);

  void run_jobs(ops::JobSpan jobs) override;

 private:
  void upload_bytes(Span<std::uint8_t> to, ByteView host) override {
    copy_bytes(to, {host.data(), host.size()});
  }
  void download_bytes(std::span<std::uint8_t> host, Span<const std::uint8_t> from) override {
    copy_bytes({host.data(), host.size()}, from);
  }
  void copy_bytes(Span<std::uint8_t> to, Span<const std::uint8_t> from) override;
  void zero_bytes(Span<std::uint8_t> to) override;

  Traits traits_;
  HostMemory memory_;
};

}  // namespace facemill
