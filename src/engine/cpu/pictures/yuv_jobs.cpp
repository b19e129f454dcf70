// The jobs that every frame of an 8-bit clip goes through, a row at a time.
#include <algorithm>
#include <array>
#include <vector>

#include "core/pixels/halve.h"
#include "engine/cpu/fast_jobs.h"

namespace facemill::cpu {
namespace {

/// A row of chroma that was halved across, at every pixel. `narrow` is room to work in.
void widen_chroma(const Pixels& plane, ops::ChromaTaps down, std::span<float> narrow, float* wide) {
  const std::uint8_t* const upper = plane.row(down.first);
  const std::uint8_t* const lower = plane.row(down.second);
  const Index count = std::ssize(narrow) - 2;
  float* const samples = &narrow[1];
#pragma omp simd
  for (Index x = 0; x < count; ++x) samples[x] = down.mix(upper[x], lower[x]);
  samples[-1] = samples[0];
  samples[count] = samples[count - 1];
#pragma omp simd
  for (Index x = 0; x < count; ++x) {
    wide[2 * x] = 0.75F * samples[x] + 0.25F * samples[x - 1];
    wide[2 * x + 1] = 0.75F * samples[x] + 0.25F * samples[x + 1];
  }
}

std::uint8_t byte_of(float value) {
  const auto rounded = static_cast<std::int16_t>(value + 0.5F);  // NOLINT(bugprone-incorrect-roundings)
  return static_cast<std::uint8_t>(std::clamp<std::int16_t>(rounded, 0, 255));
}

/// `planes` is room for the row. A byte may alias any reference, so the loop is vectorised only over copies.
void convert_row(ops::RgbMatrix matrix, const std::uint8_t* luma, const float* cb, const float* cr,
                 Index width, std::uint8_t* planes, std::uint8_t* pixel) {
#pragma omp simd
  for (Index x = 0; x < width; ++x) {
    planes[x] = byte_of(matrix(luma[x], cb[x], cr[x]).r);
    planes[width + x] = byte_of(matrix(luma[x], cb[x], cr[x]).g);
    planes[2 * width + x] = byte_of(matrix(luma[x], cb[x], cr[x]).b);
  }
  for (Index x = 0; x < width; ++x, pixel += 3)
    pixel[0] = planes[x], pixel[1] = planes[width + x], pixel[2] = planes[2 * width + x];
}

}  // namespace

bool run_fast(ThreadPool& pool, const ops::YuvToRgb& job) {
  const Yuv& source = job.source;
  if (source.format.depth != 8 || source.format.x_shift != 1) return false;
  const Index width = source.size.width;
  const Size chroma = source.size_of(1);
  for_each_stretch(pool, 1, source.size.height, 3 * width, [&](Index /*sample*/, Index first, Index last) {
    std::vector<float> narrow(chroma.width + 2), cb(width + 1), cr(width + 1);
    std::vector<std::uint8_t> planes(3 * width);
    for (auto y = static_cast<int>(first); y < last; ++y) {
      const auto down = ops::ChromaTaps::at(y, source.format.y_shift, chroma.height);
      widen_chroma(source.planes[1], down, narrow, cb.data());
      widen_chroma(source.planes[2], down, narrow, cr.data());
      convert_row(job.matrix, source.planes[0].row(y), cb.data(), cr.data(), width, planes.data(),
                  job.target.row(y));
    }
  });
  return true;
}

bool run_fast(ThreadPool& /*pool*/, const ops::ShrinkLuma& job) {
  const Pixels& luma = job.source.planes[0];
  const auto [width, height] = job.target.size;
  if (job.source.format.depth != 8 || job.side > 2 || std::min(width, height) == 1) return false;
  for (int y = 0; y < height; ++y) {
    if (job.side == 1) {
      std::copy_n(luma.row(y), width, job.target.row(y));
    } else {
      halve_rows(luma.row(2 * y), luma.row(2 * y + 1), job.target.row(y), width);
    }
  }
  return true;
}

}  // namespace facemill::cpu
