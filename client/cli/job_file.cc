// The schema drives the conversion, through reflection. Only shorthand() and finish() know
// particular messages.
#include "job_file.h"

#include <fmt/ranges.h>
#include <gridloom/errors.h>

#include <algorithm>
#include <set>

#include "parameters.h"
#include "scalar_field.h"
#include "scalars.h"
#include "text.h"
#include "yaml_document.h"

namespace gridloom::cli {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

// Values and bytes are counted with aliases expanded, so a small file cannot make a huge job.
constexpr int max_depth = 64;
constexpr std::size_t max_values = 200'000;
constexpr std::size_t max_bytes = 3 << 20;

std::vector<std::string> keys_of(const pb::Descriptor& type, const pb::OneofDescriptor* among) {
  static const std::set<std::string_view> not_for_files = {"begin_loop", "end_loop", "upload",
                                                           "data",       "sync",     "costs"};
  std::vector<std::string> keys;
  for (int i = 0; i < type.field_count(); ++i) {
    const Field& field = *type.field(i);
    if (&type == v1::Step::descriptor() && not_for_files.contains(field.name())) continue;
    if (!among || field.containing_oneof() == among) keys.emplace_back(field.name());
  }
  return keys;
}

std::string key_list(const pb::Descriptor& type, const pb::OneofDescriptor* among = nullptr) {
  const auto keys = keys_of(type, among);
  return keys.empty() ? "none" : fmt::format("{}", fmt::join(keys, ", "));
}

// The text of a slice or subscript. YAML takes one that ends in a colon, such as `1:` or a lone
// `:`, for a key without a value.
std::optional<std::string> subscript_text(const YAML::Node& node) {
  if (node.IsScalar()) return node.Scalar();
  if (!node.IsMap() || node.size() != 1 || !node.begin()->second.IsNull()) return {};
  const std::string key = node.begin()->first.Scalar();
  if (!key.empty() && std::isalpha(static_cast<unsigned char>(key[0]))) return {};
  return key + ':';
}

template <class T>
T* as(pb::Message& message) {
  return dynamic_cast<T*>(&message);
}

class JobReader {
 public:
  JobReader(const std::filesystem::path& path, const std::vector<std::string>& given)
      : document_(path), parameters_(document_, given) {}

  v1::Job read() {
    v1::Job job;
    if (!document_.root().IsNull()) read_message(document_.root(), job, 0);
    if (job.steps().empty()) {
      document_.fail(YAML::Mark::null_mark(), "the job has no steps: list them under `steps:`");
    }
    return job;
  }

 private:
  void read_message(const YAML::Node& node, pb::Message& message, int depth) {
    if (depth > max_depth) {
      fail(node, fmt::format("this is nested more than {} levels deep", max_depth));
    }
    if (shorthand(node, message, depth)) return;
    const pb::Descriptor& type = *message.GetDescriptor();
    if (!node.IsMap()) {
      fail(node, fmt::format("expected a mapping with the keys of a {} ({}), but found {}",
                             type.name(), key_list(type), described(node)));
    }
    std::set<std::string> seen;
    for (const auto& entry : node) {
      if (depth == 0 && entry.first.Scalar() == "parameters" && seen.insert("parameters").second)
        continue;
      const Field& field = field_for(entry.first, message);
      if (!seen.emplace(field.name()).second) {
        fail(entry.first, fmt::format("the key '{}' is given twice: keep one", field.name()));
      }
      read_field(entry.first, entry.second, message, field, depth);
    }
    for (int i = 0; i < type.real_oneof_decl_count(); ++i) {
      if (message.GetReflection()->HasOneof(message, type.oneof_decl(i))) continue;
      fail(node, fmt::format("this {} needs one of the keys {}", type.name(),
                             key_list(type, type.oneof_decl(i))));
    }
    finish(node, message);
  }

  const Field& field_for(const YAML::Node& key, const pb::Message& message) const {
    const pb::Descriptor& type = *message.GetDescriptor();
    const auto keys = keys_of(type, nullptr);
    if (!std::ranges::contains(keys, key.Scalar())) {
      fail(key, fmt::format("unknown key {} in this {}: the keys are {}", described(key),
                            type.name(), key_list(type)));
    }
    const Field& field = *type.FindFieldByName(key.Scalar());
    const auto* kinds = field.real_containing_oneof();
    const Field* other =
        kinds ? message.GetReflection()->GetOneofFieldDescriptor(message, kinds) : nullptr;
    if (other && other != &field) {
      fail(key, fmt::format("this {} has both '{}' and '{}': make each an item of its own",
                            type.name(), other->name(), field.name()));
    }
    return field;
  }

  void read_field(const YAML::Node& key, const YAML::Node& node, pb::Message& message,
                  const Field& field, int depth) {
    if (!field.is_repeated() || !node.IsSequence()) {
      return read_value(key, node, message, field, depth);
    }
    for (const auto& item : node) read_value(key, item, message, field, depth);
  }

  void read_value(const YAML::Node& key, const YAML::Node& node, pb::Message& message,
                  const Field& field, int depth) {
    // The place of a missing value is that of whatever follows, so its key stands in.
    if (node.IsNull() && field.message_type() != v1::Empty::descriptor()) {
      fail(key, fmt::format("'{}' lacks a value: give one, in quotes if it is the name null",
                            field.name()));
    }
    if (field.name() != "source") parameters_.substitute(node);
    charge(node, node.Scalar().size());
    try {
      if (field.message_type()) {
        const pb::Reflection& reflection = *message.GetReflection();
        pb::Message& part = field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                                : *reflection.MutableMessage(&message, &field);
        if (!node.IsNull()) read_message(node, part, depth + 1);
      } else if (node.IsScalar()) {
        store_scalar(node.Scalar(), message, field);
      } else {
        throw std::invalid_argument("expected one value, but found " + described(node));
      }
    } catch (const std::invalid_argument& error) {
      fail(node, fmt::format("in '{}': {}", field.name(), error.what()));
    }
  }

  // False if `node` is in the long form.
  bool shorthand(const YAML::Node& node, pb::Message& message, int depth) {
    if (auto* argument = as<v1::Argument>(message)) return short_argument(node, *argument, depth);
    if (auto* number = as<v1::Number>(message); number && node.IsScalar()) {
      *number = parse_number(node.Scalar());
    } else if (auto* record = as<v1::Record>(message); record && node.IsSequence()) {
      read_field(node, node, *record, *v1::Record::descriptor()->FindFieldByName("fields"), depth);
    } else if (auto* slice = as<v1::Slice>(message); slice && subscript_text(node)) {
      *slice = parse_slice(*subscript_text(node));
    } else if (auto* subscript = as<v1::Subscript>(message); subscript && subscript_text(node)) {
      *subscript = parse_subscript(*subscript_text(node));
    } else if (auto* axis = as<v1::FootprintAxis>(message); axis && subscript_text(node)) {
      *axis = parse_footprint_axis(*subscript_text(node));
    } else if (auto* placement = as<v1::Placement>(message);
               placement && node.Scalar() == "replicated") {
      placement->set_replicated(true);
    } else {
      return false;
    }
    return true;
  }

  bool short_argument(const YAML::Node& node, v1::Argument& argument, int depth) {
    if (node.IsSequence()) {
      read_message(node, *argument.mutable_record(), depth + 1);
    } else if (node.IsMap()) {
      if (!node["array"] || node.size() == 1) return false;
      if (node["box"] || node["index"]) {
        read_message(node, *argument.mutable_footprint(), depth + 1);
      } else if (node["mode"] || node["value"]) {
        read_message(node, *argument.mutable_padded(), depth + 1);
      } else {
        fail(node,
             "beside 'array', an argument has 'mode' and 'value' for padding, or 'box' or 'index' "
             "for a footprint");
      }
    } else if (looks_like_number(node.Scalar()) || is_boolean(node.Scalar())) {
      *argument.mutable_number() = parse_number(node.Scalar());
    } else {
      store_scalar(node.Scalar(), argument, *v1::Argument::descriptor()->FindFieldByName("array"));
    }
    return true;
  }

  // Adds what only the file can tell: places, and whether a key is absent or empty.
  void finish(const YAML::Node& node, pb::Message& message) {
    if (auto* step = as<v1::Step>(message)) {
      if (step->origin().empty()) step->set_origin(document_.place(node.Mark()));
      if (!step->trace().empty())
        step->set_trace(std::filesystem::absolute(beside_job(step->trace())));
      if (step->save().has_placement()) fail(node, "only `load` takes a 'placement', not `save`");
      if (step->publish().has_placement())
        fail(node, "only `attach` takes a 'placement', not `publish`");
    } else if (auto* call = as<v1::Call>(message); call && node["axes"] && call->axes().empty()) {
      call->set_no_axes(true);
    } else if (auto* placement = as<v1::Placement>(message);
               placement && node["split"] && placement->split().empty()) {
      placement->set_replicated(true);
    } else if (auto* kernel = as<v1::Kernel>(message)) {
      locate_source(node, *kernel);
    } else if (auto* file = as<v1::File>(message)) {
      if (file->path().empty()) fail(node, "this File needs a 'path'");
      file->set_path(std::filesystem::absolute(beside_job(file->path())));
    } else if (as<v1::Loop>(message) && !node["count"]) {
      fail(node, "this Loop needs a 'count', which with `until` is the most steps it may take");
    }
  }

  void locate_source(const YAML::Node& node, v1::Kernel& kernel) {
    if (kernel.name().empty()) fail(node, "this needs the 'name' of its C++ function");
    if (node["source"]) {
      if (node["file"]) return;
      kernel.set_file(document_.path());
      kernel.set_first_line(document_.first_line_of(node["source"]));
      return;
    }
    if (kernel.file().empty())
      fail(node, fmt::format("'{}' needs a 'file' or a 'source'", kernel.name()));
    kernel.set_file(beside_job(kernel.file()));
    kernel.set_first_line(1);
    try {
      kernel.set_source(detail::read_text(kernel.file()));
    } catch (const FileError& error) {
      throw FileError(fmt::format("{}: {}", document_.place(node["file"].Mark()), error.what()));
    }
    detail::require_utf8(kernel.source(), kernel.file());
    charge(node, kernel.source().size());
  }

  std::filesystem::path beside_job(const std::string& path) const {
    return document_.path().parent_path() / path;
  }

  void charge(const YAML::Node& node, std::size_t bytes) {
    bytes_ += bytes;
    if (++values_ <= max_values && bytes_ <= max_bytes) return;
    fail(node, fmt::format("with its aliases and kernel files, the job passes the limit of {} "
                           "values or {} bytes: use a loop, or split the job",
                           max_values, max_bytes));
  }

  static std::string described(const YAML::Node& node) {
    if (node.IsScalar()) return fmt::format("'{:.60}'", node.Scalar());
    return node.IsSequence() ? "a list" : node.IsMap() ? "a mapping" : "nothing";
  }

  [[noreturn]] void fail(const YAML::Node& node, std::string_view cause) const {
    document_.fail(node.Mark(), cause);
  }

  YamlDocument document_;
  Parameters parameters_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

v1::Job read_job_file(const std::filesystem::path& path,
                      const std::vector<std::string>& parameters) {
  if (!path.empty()) detail::require_utf8(absolute(path).string(), "the job file's path");
  return JobReader(path, parameters).read();
}

}  // namespace gridloom::cli
