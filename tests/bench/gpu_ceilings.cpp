// Times a device copy and the resampling kernels on a GPU, and prints one JSON object with their rates, in
// GB/s read plus written.
#include <fmt/format.h>

#include <chrono>
#include <functional>

#include "engine/devices/devices.h"
#include "ops/picture/warp.h"

namespace facemill {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double gigabytes_per_second(Backend& gpu, std::size_t bytes, const std::function<void()>& work) {
  constexpr int runs = 20;
  work();
  gpu.wait();
  const Clock::time_point start = Clock::now();
  for (int run = 0; run < runs; ++run) work();
  gpu.wait();
  return static_cast<double>(bytes) * runs / seconds_since(start) / 1e9;
}

/// Over a gigabyte of noise, far more than the cache holds.
double warp_rate(Backend& gpu, ops::Warp warp, Size from, Size to, DataType type) {
  const Image noise = Image::allocate(from, {});
  std::uint32_t state = 1;
  for (std::uint8_t& byte : std::span(noise.pixels.row(0), noise.pixels.bytes())) {
    state = state * 1664525 + 1013904223;
    byte = static_cast<std::uint8_t>(state >> 24U);
  }
  std::vector<Picture> pictures;
  std::vector<ops::Warp> warps;
  std::size_t bytes = 0;
  for (; bytes < 1'000'000'000; bytes += warp.source.bytes() + warp.target.bytes()) {
    warp.source = pictures.emplace_back(gpu.upload(noise)).pixels;
    warp.target = pictures.emplace_back(gpu.allocate(to, {3, type})).pixels;
    warp.to_source = Affine::stretching(to, from);
    warps.push_back(warp);
  }
  return gigabytes_per_second(gpu, bytes, [&] { gpu.run(warps); });
}

void measure_kernels() {
  const std::unique_ptr<Backend> gpu = devices::open_gpu({});
  constexpr std::size_t half = 1'000'000'000;
  const Buffer from = gpu->allocate(half);
  const Buffer to = gpu->allocate(half);
  fmt::print("{{\"copy\": {:.0f}", gigabytes_per_second(*gpu, 2 * half, [&] {
               gpu->copy(Span<std::uint8_t>(to, half), {from, half});
             }));
  const auto report = [&](const char* name, const ops::Warp& warp, Size source, Size target, DataType type) {
    fmt::print(", \"{}\": {:.0f}", name, warp_rate(*gpu, warp, source, target, type));
  };
  constexpr Size photo{1024, 768};
  constexpr Size phone{4032, 3024};
  const ops::Warp interleaved{.normalise = true};
  const ops::Warp planar{.normalise = true, .normalisation = {.planar = true}};
  report("normalise to f32 NCHW", planar, photo, photo, DataType::f32);
  report("normalise to f16 NHWC", interleaved, photo, photo, DataType::f16);
  report("bilinear 1024x768 to 512x384", {}, photo, {512, 384}, DataType::u8);
  report("bilinear 1024x768 to 512x384 f32 NCHW", planar, photo, {512, 384}, DataType::f32);
  report("bilinear 1024x768 to 224x224 f32 NCHW", planar, photo, {224, 224}, DataType::f32);
  report("bilinear 12 MP to 1024x768", {}, phone, photo, DataType::u8);
  report("bicubic 12 MP to 1024x768", {.filter = ops::Filter::bicubic}, phone, photo, DataType::u8);
  report("lanczos 12 MP to 1024x768", {.filter = ops::Filter::lanczos}, phone, photo, DataType::u8);
  fmt::print("}}\n");
}

}  // namespace
}  // namespace facemill

int main() try {
  facemill::measure_kernels();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_ceilings: %s\n", error.what());
  return 3;
}
