#include "pipeline/run/collect.h"

#include "codec/image/formats/jpeg_patch.h"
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

/// What the back end leaves undone is wanted as pixels.
void encode(Backend& backend, const std::vector<Wanted>& wanted, int quality) {
  std::vector<JpegRequest> requests;
  for (const Wanted& one : wanted) requests.push_back({one.view->picture.pixels, quality});
  std::vector<Bytes> files = backend.encode(requests);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (files[i].empty()) wanted[i].product->form = Form::pixels;
    wanted[i].product->bare_jpeg = std::move(files[i]);
  }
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

void collect_products(Backend& backend, const Sink& sink, Tasks tasks) {
  std::vector<Wanted> all;
  for (Task* task : tasks) {
    task->products.reserve(task->products.size() + task->item.views.size());  // So that none moves.
    for (const View& view : task->item.views) {
      const Size size = view.picture.pixels.size;
      Form form = sink.form_for(*task, view);
      if (form == Form::bare_jpeg && size.area() < backend.traits().encodes_from) form = Form::pixels;
      Product& product = task->products.emplace_back(Product{sink.link(), view, size, form});
      product.view.picture = {};
      product.view.changed.reset();
      all.push_back({task, &view, &product});
    }
  }
  cut_patches(backend, those_in(Form::patch, all));
  encode(backend, those_in(Form::bare_jpeg, all), sink.destination().quality);
  download(backend, those_in(Form::pixels, all));
  download_frames(backend, all);
}

}  // namespace facemill::pipeline
