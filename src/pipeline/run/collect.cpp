#include "pipeline/run/collect.h"

#include "codec/image/formats/bare_jpeg.h"
#include "codec/image/formats/jpeg_patch.h"
#include "engine/jpeg/codec.h"
#include "vision/picture/frames.h"
#include "vision/picture/patches.h"

namespace facemill::pipeline {
namespace {

using Form = Product::Form;

struct Wanted {
  const Task* task;
  const View* view;
  Product* product;
};

std::vector<Wanted> those_in(Form form, std::vector<Wanted> all) {
  std::erase_if(all, [&](const Wanted& wanted) { return wanted.product->form != form; });
  return all;
}

void cut_patches(Backend& backend, const std::vector<Wanted>& wanted) {
  std::vector<picture::Patching> patchings;
  for (const auto& [task, view, product] : wanted)
    patchings.push_back({view->picture, view->changed.value_or(Picture{}),
                         image::mcu_grid(task->file.bytes, task->file.info)});
  std::vector<JpegPatch> patches = picture::cut_patches(backend, patchings);
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i].product->patch = std::move(patches[i]);
}

/// What the back end cannot patch stays a patch for the host.
void patch_scans(Backend& backend, const std::vector<Wanted>& wanted) {
  std::vector<jpeg::Edit> edits;
  std::vector<Product*> products;
  for (const auto& [task, view, product] : wanted) {
    const image::Info& info = task->file.info;
    if (!info.plain_jpeg || !view->changed || view->picture.pixels.format != info.pixel_format) continue;
    edits.push_back({{task->file.bytes, &*info.plain_jpeg},
                     info.orientation,
                     view->picture.pixels,
                     view->changed->pixels,
                     image::codes_for_patch(*info.plain_jpeg)});
    products.push_back(product);
  }
  auto product = products.begin();
  for (std::optional<CodedScan>& scan : jpeg::patch(backend, edits)) {
    Product& patched = **product++;
    if (!scan) continue;
    patched.form = Form::patched_scan;
    patched.scan = std::move(*scan);
  }
}

void encode_scans(Backend& backend, const std::vector<Wanted>& wanted, int quality) {
  if (wanted.empty()) return;
  std::vector<Pixels> pictures;
  for (const Wanted& one : wanted) pictures.push_back(one.view->picture.pixels);
  std::vector<CodedScan> scans = jpeg::encode(backend, pictures, image::jpeg_coding(quality));
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i].product->scan = std::move(scans[i]);
}

void download(Backend& backend, const std::vector<Wanted>& wanted) {
  std::vector<Picture> pictures;
  for (const Wanted& one : wanted) pictures.push_back(one.view->picture);
  std::vector<Image> images = backend.download(pictures);
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i].product->image = std::move(images[i]);
}

void download_frames(Backend& backend, std::vector<Wanted> wanted) {
  const auto original_of = [](const Wanted& one) { return one.task->frame.value().decoded->samples(); };
  std::erase_if(wanted, [&](const Wanted& one) {
    return !one.product->is_frame() ||
           (one.product->form == Form::source_frame && original_of(one).place == Samples::Place::host);
  });
  if (wanted.empty()) return;
  std::vector<picture::EditedFrame> frames;
  for (const Wanted& one : wanted) {
    picture::EditedFrame& frame = frames.emplace_back(picture::EditedFrame{original_of(one)});
    if (one.product->form != Form::source_frame) frame.picture = one.view->picture;
    if (one.product->form != Form::frame) continue;
    frame.changed = one.view->changed.value_or(Picture{});
    frame.orientation = one.task->frame.value().info.orientation;
  }
  std::vector<Samples> samples = picture::samples_of(backend, frames);
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i].product->samples = std::move(samples[i]);
}

}  // namespace

void collect_products(Backend& backend, const Sink& sink, Tasks tasks, bool codes_jpegs) {
  std::vector<Wanted> all;
  for (Task* task : tasks) {
    task->products.reserve(task->products.size() + task->item.views.size());  // So that none moves.
    for (const View& view : task->item.views) {
      const Size size = view.picture.pixels.size;
      Form form = sink.form_for(*task, view);
      if (form == Form::scan && !codes_jpegs) form = Form::pixels;
      Product& product = task->products.emplace_back(Product{sink.link(), view, size, form});
      product.view.picture = {};
      product.view.changed.reset();
      all.push_back({task, &view, &product});
    }
  }
  if (codes_jpegs) patch_scans(backend, those_in(Form::patch, all));
  cut_patches(backend, those_in(Form::patch, all));
  encode_scans(backend, those_in(Form::scan, all), sink.destination().quality);
  download(backend, those_in(Form::pixels, all));
  download_frames(backend, all);
}

}  // namespace facemill::pipeline
