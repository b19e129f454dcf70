#include <fmt/format.h>

#include "cli/chain/progress.h"
#include "cli/chain/video_options.h"
#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/parse.h"
#include "cli/terminal.h"
#include "collection/cluster/albums.h"
#include "collection/cluster/collection.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/messages.h"
#include "pipeline/faces/references.h"
#include "pipeline/faces/selection.h"
#include "pipeline/records/json.h"
#include "pipeline/resume/record_log.h"
#include "pipeline/run/run.h"
#include "steps/options/face_options.h"
#include "steps/registry.h"
#include "vision/models/catalog.h"

namespace facemill::cli {
namespace {

const auto distance_option =
    option::number({"--max-distance", "DISTANCE",
                    "How near the faces of a group are on average; poor faces must be nearer. By default it "
                    "is a little under the embedder's limit"},
                   0, 2);
const auto group_option = option::integer(
    {"--min-group", "N", "The fewest photos that make a person without a name", "2"}, 1, 1'000'000'000);
const auto albums_option = option::text(
    {"--output", "DIR|TEMPLATE",
     "Copy each photo there for every person in it; a folder means DIR/{person}/{dir}/{file}", "", "-o"});
const auto link_option = option::flag("--link", "Make symbolic links instead of copies");

/// Without albums, --best chooses among the faces of a clip's tracks, as it does for any step.
bool takes_best(const Arguments& arguments) {
  return arguments.given(best_option) && arguments.given(albums_option);
}

/// The run that gives every face an embedding. Names come later, from the groups, and so does the choice of
/// the best shots.
pipeline::Plan read_embedding_run(const Arguments& arguments) {
  for (const std::string_view name : {"--resume", "--shard"}) {
    if (arguments.given(*arguments.find(name)))
      throw UsageError(
          fmt::format("cluster needs all faces at once; give {} to embed, and its records to cluster", name));
  }
  if (is_quiet(arguments)) silence_notices();
  pipeline::Plan plan = read_run_options(arguments, pipeline::installed_models());
  plan.faces.options.people.references.clear();
  plan.faces.options.people.only.clear();
  plan.chain = {{"embed", steps::plan_missing_embeddings(plan.faces)}};
  plan.chain.front().step.faces.value().quality = takes_best(arguments);
  complete_plan(takes_best(arguments) ? arguments.without(best_option) : arguments, plan);
  plan.options.erase("--embedder");  // The grouping goes by it, even where records bring their embeddings.
  return plan;
}

/// Spares reading the photo of a record that has its embeddings.
bool finish_unread(Record& record, const face::Options& options, bool needs_quality) {
  if (!record.faces || options.people.unique || options.filters.need_quality()) return false;
  const auto is_embedded = [&](const FaceRecord& face) {
    return !record.embedder.empty() && cluster::StoredEmbeddings::has(face) &&
           (face.quality || !needs_quality);
  };
  if (!std::all_of(record.faces->begin(), record.faces->end(), is_embedded)) return false;
  pipeline::filter_faces(record, options.filters);
  pipeline::select_faces(record, options.filters);
  if (!record.failed() && record.faces->empty()) record.status = Status::no_face;
  return true;
}

std::optional<cluster::Albums::Settings> read_albums(const Arguments& arguments, const pipeline::Plan& plan) {
  if (!arguments.given(albums_option)) {
    if (arguments.given(link_option)) throw UsageError("--link needs -o to say where the links go");
    return {};
  }
  using Field = pipeline::PathTemplate::Field;
  const std::string text = arguments[albums_option];
  if (text.empty() || text == "-" || has_extension(text, "jsonl") || pipeline::is_named_like_a_tar(text))
    arguments.refuse(albums_option, "a folder, or a template");
  pipeline::PathTemplate names(text);
  if (!names.varies()) names = pipeline::PathTemplate(join(text, "{person}/{dir}/{file}"));
  if (!names.has(Field::person) || !(names.has(Field::file) || names.has(Field::stem)))
    arguments.refuse(albums_option, "a template with {person} and {file}");
  return cluster::Albums::Settings{names, arguments.given(link_option), plan.existing, plan.inputs.originals};
}

class Gatherer final : public pipeline::Observer {
 public:
  Gatherer(Progress& progress, cluster::Collection& collection, cluster::Albums* albums, InputGuard& inputs)
      : progress_(progress), collection_(collection), albums_(albums), inputs_(inputs) {}

  bool wants_total() const override { return progress_.wants_total(); }
  void progress(std::optional<std::size_t> total, const pipeline::Stats& stats) override {
    progress_.progress(total, stats);
  }
  void ended(const pipeline::Stats& stats, bool complete) override { progress_.ended(stats, complete); }

  void finished(Record& record, const pipeline::Outcome& outcome) override {
    collection_.add(record);
    inputs_.protect(record.path);
    if (albums_ != nullptr) albums_->find_earlier_copies(record);
    progress_.finished(record, outcome);
  }

 private:
  Progress& progress_;
  cluster::Collection& collection_;
  cluster::Albums* albums_;
  InputGuard& inputs_;
};

void add_references(cluster::Collection& collection, const face::Options& options, const pipeline::Plan& plan,
                    InputGuard& inputs) {
  if (options.people.references.empty()) return;
  const std::unique_ptr<Backend> backend = devices::open_one(plan.device, false);
  pipeline::Workbench workbench(*backend, plan.max_pixels,
                                [&](const std::string& path) { inputs.protect(path); });
  collection.add_references(pipeline::load_gallery(workbench, {options, plan.faces.installed}));
}

/// Null if the CPU is to group them.
std::unique_ptr<Backend> open_gpu_for(std::size_t faces, const devices::Choice& choice) {
  constexpr std::size_t faces_worth_a_gpu = 20'000;
  const std::vector<int> gpus = choice.gpus(faces >= faces_worth_a_gpu);
  return gpus.empty() ? nullptr
                      : devices::open_gpu({.device = gpus.front(), .max_memory = choice.gpu.max_memory});
}

struct Unplaced {
  std::size_t failures = 0;
  std::size_t left_out = 0;  ///< Photos of nobody, and those that are not among the best.
};

Unplaced write_results(cluster::Collection& collection, const face::People& people, cluster::Albums* albums,
                       pipeline::RecordLog& log, bool lists_inputs) {
  Unplaced unplaced;
  // A clip has many records.
  std::map<std::uint64_t, bool> is_placed;
  std::size_t count = 0;
  log.start();
  collection.for_each_record([&](Record& record) {
    pipeline::keep_people(record, people.only);
    if (record.status == Status::ok && record.faces.value().empty()) record.status = Status::no_face;
    if (albums != nullptr && !record.failed()) {
      albums->add(record);
      if (record.failed() && unplaced.failures++ < 5) notice(record.error.message);
      is_placed[hash_of(record.member, hash_of(record.path))] |=
          record.failed() || std::ranges::count(record.outputs, "cluster", &Output::step) != 0;
    }
    lists_inputs ? show_record(record) : log.add(format_record(record));
    if (++count % 256 == 0) log.flush();
  });
  log.flush();
  log.finish();
  if (const std::size_t removed = albums != nullptr ? albums->remove_stale_copies() : 0; removed != 0)
    notice(fmt::format("copies that an earlier run had put into other albums, and that are removed: {}",
                       removed));
  unplaced.left_out = std::ranges::count_if(is_placed, [](const auto& photo) { return !photo.second; });
  return unplaced;
}

int run(const Arguments& arguments) try {
  const face::Options options = steps::read_face_options(arguments);
  const models::Manifest embedder = models::find_manifest(options.people.embedder, models::Role::embedder);
  const pipeline::Plan plan = read_embedding_run(arguments);
  const std::optional<float> max_distance = arguments.if_given(distance_option);
  const int min_group = arguments[group_option];
  pipeline::NamedInputs inputs(plan);
  std::optional<cluster::Albums> albums;
  if (auto wanted = read_albums(arguments, plan)) albums.emplace(std::move(*wanted), inputs);
  pipeline::RecordLog log(plan, inputs);
  catch_signals();

  cluster::Collection collection(embedder.name, plan.device.threads);
  add_references(collection, options, plan, inputs);
  pipeline::Plan gathering = plan;
  gathering.records.clear();
  gathering.finish_unread = [&](Record& record) {
    return finish_unread(record, options, takes_best(arguments));
  };
  if (albums) gathering.inputs.skipped_folder = albums->folder();
  Progress progress(plan, is_quiet(arguments), false);
  Gatherer gatherer(progress, collection, albums ? &*albums : nullptr, inputs);
  if (const int signal = pipeline::run(gathering, gatherer); signal != 0) return by_signal + signal;

  const float limit =
      max_distance.value_or(people::limit_among(collection.face_count(), embedder.output.max_distance));
  const auto [found, strangers] =
      collection.group({limit, min_group, open_gpu_for(collection.face_count(), plan.device).get(),
                        albums ? albums->occupied_numbers() : std::set<std::string>(), !max_distance});
  if (albums && takes_best(arguments)) albums->take_only(collection.best_shots(arguments[best_option]));
  const auto [failures, left_out] =
      write_results(collection, options.people, albums ? &*albums : nullptr, log, progress.lists_inputs());
  notice(fmt::format("people: {}, within a distance of {:.3f}; faces of nobody: {}{}{}", found, limit,
                     strangers, albums ? fmt::format("; photos in no folder: {}", left_out) : "",
                     failures == 0 ? "" : fmt::format("; photos that could not be placed: {}", failures)));
  return progress.some_failed() || failures != 0 ? some_failed : 0;
} catch (const Stopped&) {
  return by_signal + pending_signal();
}

}  // namespace

Command cluster_command() {
  return {
      .usage =
          {.name = "cluster",
           .summary = "Group faces by person",
           .description =
               "Takes photos, or records on stdin, and embeds the faces that need it. Each face of a group "
               "gets a person: p0, p1 and so on from the largest group down, or the name that --people or a "
               "record gives to one of its faces. The order of the inputs makes no difference.",
           .options = {distance_option, group_option, albums_option, link_option},
           .examples = {{"Say who is in each photo", "facemill cluster samples/"},
                        {"The best shot of each person",
                         "facemill cluster samples/ --best 1 -o 'best/{person}/{file}'"},
                        {"A folder for each person, even one seen only once",
                         "facemill cluster samples/ --min-group 1 -o 'people/{person}/{file}'"}}},
      .operands = "[INPUT...]",
      .runs_chain = true,
      .run = run};
}

}  // namespace facemill::cli
