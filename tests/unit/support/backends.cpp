#include "support/backends.h"

#include <hwy/targets.h>

#include <limits>

#include "engine/cpu/open.h"
#include "engine/devices/devices.h"
#include "engine/runtime/reference.h"

namespace facemill::test {
namespace {

constexpr std::size_t guard_bytes = 256;
constexpr std::uint8_t guard_value = 0xff;

std::vector<std::unique_ptr<Backend>> open_backends() {
  std::vector<std::unique_ptr<Backend>> opened;
  opened.push_back(cpu::open_backend(std::make_shared<cpu::ThreadPool>(3)));
  if (devices::list_gpus().gpus.empty()) return opened;
  for (const DataType precision : {DataType::f32, DataType::f16})
    opened.push_back(devices::open_gpu({.precision = precision, .autotune = false}));
  return opened;
}

Bytes stored_as(const Tensor& tensor, DataType type) {
  Bytes bytes(tensor.values.size() * size_of(type));
  Index i = 0;
  for (const float value : tensor.values) store_element(bytes.data(), type, i++, value);
  return bytes;
}

std::vector<float> as_floats(const void* data, DataType type, Index count) {
  std::vector<float> values(count);
  Index i = 0;
  for (float& value : values) value = load_element(data, type, i++);
  return values;
}

class OnlyInstructionSet {
 public:
  explicit OnlyInstructionSet(std::int64_t target) { hwy::SetSupportedTargetsForTest(target); }
  OnlyInstructionSet(const OnlyInstructionSet&) = delete;
  OnlyInstructionSet& operator=(const OnlyInstructionSet&) = delete;
  ~OnlyInstructionSet() { hwy::SetSupportedTargetsForTest(0); }
};

std::vector<std::int64_t> lesser_instruction_sets() {
  std::vector<std::int64_t> targets{HWY_STATIC_TARGET};
  if ((hwy::SupportedTargets() & HWY_AVX3) != 0) targets.push_back(HWY_AVX2);
  return targets;
}

}  // namespace

void on_every_backend(const std::function<void(Backend&)>& check) {
  for (Backend& backend : backends()) {
    INFO(name(backend));
    check(backend);
  }
  static const std::vector<std::int64_t> targets = lesser_instruction_sets();
  for (const std::int64_t target : targets) {
    INFO("cpu ", std::string(hwy::TargetName(target)));
    const OnlyInstructionSet only(target);
    check(backends().front());
  }
}

TEST_CASE("the tests of every back end ran on a GPU too") {
  const cuda::Inventory inventory = devices::list_gpus();
  SKIP_UNLESS(!inventory.gpus.empty(), "no GPU: " + inventory.why_none);
  CHECK(backends().back().get().traits().activations == DataType::f16);
}

Backend& reference() {
  static ReferenceBackend backend;
  return backend;
}

const std::vector<std::reference_wrapper<Backend>>& backends() {
  static const auto owners = open_backends();
  static const auto all = [] {
    std::vector<std::reference_wrapper<Backend>> references;
    references.reserve(owners.size());
    for (const auto& owner : owners) references.emplace_back(*owner);
    return references;
  }();
  return all;
}

std::string name(const Backend& backend) {
  return backend.traits().name + (backend.traits().activations == DataType::f16 ? " fp16" : "");
}

float tolerance(const Backend& backend) {
  return backend.traits().activations == DataType::f16 ? 5e-3F : 2e-5F;
}

Tensor nans(const Shape& shape) {
  return {shape, std::vector<float>(shape.elements(), std::numeric_limits<float>::quiet_NaN())};
}

Image random_image(Size size, PixelFormat format, unsigned seed) {
  Image image = Image::allocate(size, format);
  Index i = 0;
  for (const float value : random_tensor({size.area(), format.channels}, seed, 0, format.full_scale()).values)
    store_element(image.pixels.data, format.type, i++, value);
  return image;
}

std::vector<float> values_of(const Image& image) {
  const Pixels& pixels = image.pixels;
  return as_floats(pixels.data, pixels.format.type, pixels.size.area() * pixels.format.channels);
}

GuardedBytes::GuardedBytes(Backend& backend, const void* host, std::size_t bytes)
    : backend_(&backend),
      bytes_(bytes),
      buffer_(backend.upload(Bytes(bytes + 2 * guard_bytes, guard_value))) {
  if (bytes > 0)
    backend.upload(Span(static_cast<std::uint8_t*>(data()), bytes),
                   {static_cast<const std::uint8_t*>(host), bytes});
}

void* GuardedBytes::data() const { return static_cast<std::uint8_t*>(buffer_.get()) + guard_bytes; }

bool GuardedBytes::guards_intact() const {
  const auto* start = static_cast<const std::uint8_t*>(data());
  const Bytes intact(guard_bytes, guard_value);
  return backend_->download(start - guard_bytes, guard_bytes) == intact &&
         backend_->download(start + bytes_, guard_bytes) == intact;
}

void GuardedBytes::download_to(void* host) const {
  if (bytes_ > 0)
    backend_->download(std::span(static_cast<std::uint8_t*>(host), bytes_),
                       {static_cast<std::uint8_t*>(data()), bytes_});
}

Guarded::Guarded(Backend& backend, const Tensor& tensor, DataType type)
    : GuardedBytes(backend, stored_as(tensor, type).data(), tensor.values.size() * size_of(type)),
      shape_(tensor.shape),
      type_(type) {}

Tensor Guarded::download() const {
  Bytes bytes(shape_.elements() * size_of(type_));
  download_to(bytes.data());
  return {shape_, as_floats(bytes.data(), type_, shape_.elements())};
}

GuardedImage::GuardedImage(Backend& backend, const Image& image)
    : GuardedBytes(backend, image.pixels.data, image.pixels.bytes()),
      pixels_{data(), image.pixels.size, image.pixels.format} {}

Image GuardedImage::download() const {
  Image image = Image::allocate(pixels_.size, pixels_.format);
  download_to(image.pixels.data);
  return image;
}

}  // namespace facemill::test
