#include "cli/parse.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/chain/output_options.h"
#include "cli/chain/video_options.h"
#include "cli/common_options.h"
#include "core/error.h"
#include "core/text.h"
#include "steps/options/face_options.h"
#include "steps/registry.h"

namespace facemill::cli {
namespace {

[[noreturn]] void refuse_option(std::string_view name, const Topic& topic) {
  std::vector<std::string_view> names;
  for (const OptionInfo& option : topic.options()) names.push_back(option.name);
  std::string hint = suggestion(name, names);
  for (const Topic& other : all_topics()) {
    const Options& options = other.usage.options;
    const bool has_it =
        std::any_of(options.begin(), options.end(), [&](auto& its) { return its.name == name; });
    if (hint.empty() && topic.is_step && other.is_step && has_it) {
      hint = fmt::format("; {0} has, so put it after '+ {0}'", other.usage.name);
    }
  }
  if (hint.empty()) hint = fmt::format("; see 'facemill {} --help-all'", topic.usage.name);
  throw UsageError(fmt::format("{} has no option {}{}", topic.usage.name, name, hint));
}

/// Reads the option that `words` start with, and returns how many of them it took.
std::size_t parse_option(Words words, const Topic& topic, Arguments& arguments) {
  const std::size_t equals = words[0].find('=');
  const std::string_view name = words[0].substr(0, equals);
  if (name == "--help" || name == "-h" || name == "--help-all")
    throw HelpRequest(topic.usage.name, name == "--help-all");
  const OptionInfo* option = arguments.find(name);
  if (option == nullptr) refuse_option(name, topic);
  if (equals != std::string_view::npos && option->value.empty()) {
    throw UsageError(fmt::format("{} takes no value", name));
  }
  if (equals != std::string_view::npos || option->value.empty()) {
    arguments.set(*option, std::string(option->value.empty() ? "" : words[0].substr(equals + 1)));
    return 1;
  }
  if (words.size() < 2 || words[1] == "+" || words[1].starts_with("--")) {
    throw UsageError(fmt::format("{} needs a value: {}", name, option->value));
  }
  arguments.set(*option, std::string(words[1]));
  return 2;
}

const steps::StepType* find_step(const std::vector<steps::StepType>& types, std::string_view name) {
  const auto found =
      std::find_if(types.begin(), types.end(), [&](auto& type) { return type.usage.name == name; });
  return found == types.end() ? nullptr : &*found;
}

/// Takes a step's or a command's words off the front of `words`, leaving any "+" that ends them.
Arguments parse_topic(Words& words) {
  const Topic topic = find_topic(words[0]);
  Arguments arguments;
  arguments.declare(topic.options());
  bool options_ended = false;
  for (words = words.subspan(1); !words.empty();) {
    const std::string_view word = words[0];
    if (topic.is_step && word == "+") {
      // After "--" it may be a file's name, unless a step follows.
      if (!options_ended || (words.size() > 1 && find_step(steps::all_steps(), words[1]) != nullptr)) break;
    }
    std::size_t taken = 1;
    if (options_ended || word.size() < 2 || word[0] != '-') {
      arguments.operands.emplace_back(word);
    } else if (word == "--") {
      options_ended = true;
    } else {
      taken = parse_option(words, topic, arguments);
    }
    words = words.subspan(taken);
  }
  return arguments;
}

/// Gives every step the inputs and the chain's options, wherever they stood. Of defaults, the first wins.
void share_arguments(std::vector<StepCall>& calls) {
  const Options shared = Topic{.groups = chain_groups()}.options();
  const std::vector<StepCall> typed = calls;
  for (StepCall& call : calls) {
    call.arguments.operands.clear();
    for (const auto& [type, arguments] : typed) {
      for (const std::string& input : arguments.operands) call.arguments.operands.push_back(input);
      for (const OptionInfo& option : shared) {
        if (arguments.given(option)) call.arguments.set(option, arguments.spelled(option));
      }
    }
    for (auto other = typed.rbegin(); other != typed.rend(); ++other) {
      if (other->type.defaults_flag != nullptr && !other->arguments.given(*other->type.defaults_flag))
        continue;
      for (const auto& [name, value] : other->type.face_defaults) call.arguments.set_fallback(name, value);
    }
  }
}

Topic topic_of(const steps::StepType& type) {
  Topic topic{type.usage, "[INPUT...] [+ STEP [OPTION...]]...", true, chain_groups()};
  for (OptionInfo& option : topic.groups.front().options) {
    for (const auto& [name, value] : type.face_defaults) {
      if (option.name == name && type.defaults_flag == nullptr) option.fallback = value;
    }
  }
  topic.groups.insert(topic.groups.begin(),
                      {{"Options", type.usage.options},
                       {"Output options", output_options(),
                        "-o DIR|FILE|TEMPLATE, --format, --quality, --keep-metadata, --sidecar"}});
  return topic;
}

}  // namespace

Options Topic::options() const {
  Options all;
  for (const OptionGroup& group : groups) all = std::move(all) + group.options;
  return all;
}

std::vector<OptionGroup> chain_groups() {
  return {{"Face options", steps::face_options() + no_face_options(),
           "--search, --faces, --min-size, --max-yaw, --min-quality, --people, ..."},
          {"Video options", video_options(), "--every, --best, --audio, --codec, --crf, --salvage, ..."},
          {"Run options", run_options(), "--records, --existing, --resume, --shard, --device, --quiet, ..."}};
}

std::vector<Topic> all_topics() {
  std::vector<Topic> topics;
  for (const steps::StepType& type : steps::all_steps()) topics.push_back(topic_of(type));
  for (const Command& command : all_commands()) {
    const Options device = command.uses_device ? device_options() : Options();
    topics.push_back({command.usage, command.operands, false, {{"Options", command.usage.options + device}}});
    for (const OptionGroup& group : command.runs_chain ? chain_groups() : std::vector<OptionGroup>())
      topics.back().groups.push_back(group);
  }
  return topics;
}

Topic find_topic(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Topic& topic : all_topics()) {
    if (topic.usage.name == name) return topic;
    names.push_back(topic.usage.name);
  }
  if (name.starts_with('-')) throw UsageError(fmt::format("name a step or a command before {}", name));
  const std::string hint = suggestion(name, names);
  throw UsageError(fmt::format("there is no step or command '{}'{}", name,
                               hint.empty() ? "; see 'facemill --help'" : hint));
}

Arguments parse_command(Words words) { return parse_topic(words); }

std::vector<StepCall> parse_chain(Words words) {
  const std::vector<steps::StepType> types = steps::all_steps();
  std::vector<StepCall> calls;
  for (; !words.empty(); words = words.subspan(1)) {
    const steps::StepType* type = find_step(types, find_topic(words[0]).usage.name);
    if (type == nullptr) throw UsageError(fmt::format("{} is not a step, so it cannot follow '+'", words[0]));
    calls.push_back({*type, parse_topic(words)});
    if (!words.empty()) continue;
    share_arguments(calls);
    return calls;
  }
  throw UsageError("a step must follow '+'");
}

}  // namespace facemill::cli
