// One .npy file, with a row for each tensor.
#include <fmt/format.h>

#include "core/cure.h"
#include "engine/import/npy.h"
#include "pipeline/sinks/growing_file.h"
#include "pipeline/sinks/registry.h"
#include "pipeline/sinks/sink.h"

namespace facemill::pipeline {
namespace {

class StackSink final : public Sink {
 public:
  using Sink::Sink;

  void draft(Task& task, const Product& product, const std::set<std::string>& /*people*/) const override {
    Draft& row = new_draft(task, product.view);
    row.image = product.image;
    row.shape = product.view.shape;
  }

  void check(std::span<const Draft> drafts) const override {
    const Shape& wanted = file_.size() == 0 ? drafts.front().shape : row_;
    for (const Draft& draft : drafts) {
      if (draft.shape == wanted) continue;
      throw InputError("shape_mismatch", with_cure(fmt::format("a {} tensor cannot be stacked on {} ones",
                                                               to_string(draft.shape), to_string(wanted)),
                                                   Cure::same_size));
    }
  }

  Growth add(Draft& draft) override {
    const std::uint64_t before = file_.size();
    const Pixels& pixels = draft.image.pixels;
    if (before == 0) {
      row_ = draft.shape;
      type_ = pixels.format.type;
      file_.append(header(0));
    }
    draft.output.row = rows();
    file_.append({pixels.row(0), pixels.bytes()});
    return {file_.size() - before};
  }

  void resume(Growth checkpoint) override {
    file_.resume(checkpoint.bytes);
    if (checkpoint.bytes == 0) return;
    const std::string& path = file_.earlier_path();
    const auto [shape, type, bytes] = net::read_npy_header(File::to_read(path).read_range(0, 512), path);
    row_ = Shape(std::span(shape.begin() + std::min(shape.rank(), 1), shape.end()));
    type_ = type;
  }

  void finish() override { file_.finish(header(rows())); }

 private:
  Bytes header(Index rows) const {
    Shape shape{rows};
    for (const Index side : row_) shape.push_back(side);
    return net::npy_header(shape, type_);
  }

  Index rows() const {
    if (file_.size() == 0) return 0;
    return static_cast<Index>(file_.size() - header(0).size()) / (row_.elements() * size_of(type_));
  }

  GrowingFile file_{destination().path, services().files};
  Shape row_;
  DataType type_ = DataType::f32;
};

}  // namespace

std::unique_ptr<Sink> open_stack_sink(const SinkServices& services, std::size_t link) {
  return std::make_unique<StackSink>(services, link);
}

}  // namespace facemill::pipeline
