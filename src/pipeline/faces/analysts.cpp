#include "pipeline/faces/analysts.h"

#include <optional>

#include "core/error.h"
#include "core/system/signals.h"
#include "pipeline/step/frames.h"

namespace facemill::pipeline {

/// What one thread works with.
struct Analysts::Desk {
  std::unique_ptr<Backend> backend;
  std::optional<Workbench> workbench;
  std::unique_ptr<FrameAnalyst> analyst;
  std::size_t peak_bytes = 0;
};

Analysts::Analysts(const Settings& settings, const AnalystDevices& devices, Workbench::NoteInput note_input,
                   Stats& stats)
    : settings_(settings), devices_(devices), note_input_(std::move(note_input)), stats_(stats) {
  for (std::size_t i = 0; i < devices.threads; ++i)
    threads_.emplace_back([this, i](const std::stop_token& stop) { work(stop, i); });
}

std::future<Analysts::Answer> Analysts::ask(Question question, std::shared_ptr<const video::Frame> frame,
                                            const video::Info& info, Record record) {
  std::unique_lock lock(mutex_);
  taken_.wait(lock, [&] {
    return requests_.size() < devices_.threads ||
           (requests_.size() < appetite() && waiting_pixels_ < 2 * devices_.batch_pixels);
  });
  waiting_pixels_ += info.stored_size.area();
  requests_.push_back({question, std::move(frame), info, std::move(record)});
  asked_.notify_one();
  return requests_.back().answer.get_future();
}

std::vector<Analysts::Request> Analysts::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::vector<Request> taken;
  if (!asked_.wait(lock, stop, [&] { return !requests_.empty(); }) || stop.stop_requested()) return taken;
  const Question question = requests_.front().question;
  Index pixels = 0;
  for (auto request = requests_.begin(); request != requests_.end() && taken.size() < devices_.batch;) {
    const Index more = request->info.stored_size.area();
    const bool fits =
        taken.empty() || (request->question == question && pixels + more <= devices_.batch_pixels);
    if (fits) taken.push_back(std::move(*request)), pixels += more;
    request = fits ? requests_.erase(request) : request + 1;
  }
  waiting_pixels_ -= pixels;
  taken_.notify_all();
  return taken;
}

void Analysts::work(const std::stop_token& stop, std::size_t thread) {
  block_signals_on_this_thread();
  Desk desk;
  for (std::vector<Request> requests = take(stop); !requests.empty(); requests = take(stop)) {
    const Stopwatch::Lap lap(stats_.survey);
    try {
      if (!desk.backend) desk.backend = devices_.open(thread);
      if (!desk.workbench) desk.workbench.emplace(*desk.backend, settings_.max_pixels, note_input_);
      if (!desk.analyst) desk.analyst = settings_.clips.analysis.start(*desk.workbench);
    } catch (...) {
      for (Request& request : requests) request.answer.set_exception(std::current_exception());
      continue;
    }
    answer_or_split(desk, requests);
    if (desk.backend->traits().driver.context != nullptr)
      stats_.count_gpu_peak(desk.backend->peak_bytes(), desk.peak_bytes);
  }
}

/// The frames may be of several clips, and what is wrong with one must not fail the others.
void Analysts::answer_or_split(Desk& desk, std::span<Request> requests) {
  std::exception_ptr failure;
  try {
    return answer(desk, requests);
  } catch (const OutOfDeviceMemory& error) {
    failure = std::make_exception_ptr(InputError("out_of_memory", error.what()));
  } catch (...) {
    failure = std::current_exception();
  }
  if (requests.size() == 1) return requests.front().answer.set_exception(failure);
  answer_or_split(desk, requests.first(requests.size() / 2));
  answer_or_split(desk, requests.subspan(requests.size() / 2));
}

void Analysts::answer(Desk& desk, std::span<Request> requests) {
  std::vector<picture::StoredFrame> frames;
  for (const Request& request : requests)
    frames.push_back(stored(*request.frame, request.info, Hdr::tone_map));
  std::vector<Picture> pictures = picture::pictures_of(*desk.backend, frames);
  std::deque<Item> owned;
  std::vector<Item*> items;
  for (const Request& request : requests) {
    Item& item = owned.emplace_back(Item{request.record, std::move(pictures[items.size()])});
    desk.workbench->attach_profile(item.source, profile_of(request.info));
    item.views = {{.picture = item.source, .is_source = true}};
    items.push_back(&item);
  }
  const Question& question = requests.front().question;
  std::vector<tracking::Findings> findings(items.size());
  if (question.find) findings = desk.analyst->find(items, question.key);
  if (question.fit) desk.analyst->fit(items);
  if (question.name) desk.analyst->name(items);
  for (std::size_t i = 0; i < items.size(); ++i)
    requests[i].answer.set_value({std::move(items[i]->record), std::move(findings[i])});
}

}  // namespace facemill::pipeline
