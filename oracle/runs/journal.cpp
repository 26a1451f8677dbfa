#include "oracle/runs/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <set>

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

constexpr std::string_view kFormat = "scissorhands-results";
constexpr Index kVersion = 1;
constexpr std::size_t kMostShardsNamed = 20;

/// Where the last whole line ends. One without a line end counts if it is complete.
std::size_t whole_length(std::string_view text) {
  const std::size_t end = text.rfind('\n') + 1;
  try {
    JsonValue::parse(text.substr(end), "");
    return text.size();
  } catch (const InputError&) {
    return end;
  }
}

Results parse_results(const Path& path, const std::string& text) {
  const std::string_view start = trim(text);
  if (start.substr(0, start.find('\n')).find(kFormat) == std::string_view::npos) {
    throw InputError("{}: is not a results file of eval or check", path.string());
  }
  const std::vector<JsonValue> lines = parse_records(path, text.substr(0, whole_length(text)));
  if (lines.empty())
    throw InputError("{}: is cut off within its first line; delete it", path.string());
  const JsonValue& first = lines.front();
  if (first["version"].integer(1) > kVersion) {
    first["version"].refuse(
        fmt::format("is above {}, the newest known; upgrade this program", kVersion));
  }
  constexpr std::array<std::string_view, 2> kCommands{"eval", "check"};
  const std::string command(
      kCommands[parse_choice(first["command"].string(), first["command"].where(), kCommands)]);
  const Index shards = first["shards"].integer(1, 1'000'000);
  Results results{path,
                  {command,
                   first["fingerprint"].string(),
                   first["units"].integer(1),
                   {first["shard"].integer(0, shards - 1), shards},
                   first["weights"].string_or("")},
                  first["plan"],
                  first["options"]};
  results.first_line_has_weights = !results.header.weights.empty();
  for (const JsonValue& line : std::span(lines).subspan(1)) {
    results.units.insert_or_assign(line["unit"].integer(0, results.header.units - 1), line);
    if (line["weights"]) {
      results.header.weights = line["weights"].string();
    } else if (!results.first_line_has_weights) {
      results.has_units_of_unknown_weights = true;
    }
  }
  return results;
}

bool are_of_other_weights(const RunHeader& one, const RunHeader& other) {
  return !one.weights.empty() && !other.weights.empty() && one.weights != other.weights;
}

/// Unlike read_text, this keeps each byte at its offset and takes a last line that is cut anywhere.
std::string read_in_place(const Path& path) {
  std::string bytes = read_bytes(path);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    throw InputError("{}: is UTF-16, which a run cannot add to; save it as UTF-8", path.string());
  }
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\r' && bytes[at + 1] != '\n') bytes[at] = '\n';
  }
  return bytes;
}

std::string listed(const std::set<Index>& shards, Index count) {
  std::vector<std::string> names;
  for (const Index shard : shards) {
    if (names.size() == kMostShardsNamed) {
      names.push_back(fmt::format("and {} more", shards.size() - kMostShardsNamed));
      break;
    }
    names.push_back(fmt::format("{}/{}", shard, count));
  }
  return fmt::format("{} {}", shards.size() == 1 ? "shard" : "shards", fmt::join(names, ", "));
}

}  // namespace

Results read_results(const Path& path) { return parse_results(path, read_text(path)); }

Results join_shards(const std::vector<Path>& files) {
  Results joined = read_results(files.front());
  const Index count = joined.header.shard.count;
  std::set<Index> missing;
  for (Index shard = 0; shard < count; ++shard) missing.insert(shard);
  Path file_of_digest = files.front();
  for (const Path& file : files) {
    Results more = read_results(file);
    if (more.header.fingerprint != joined.header.fingerprint || more.header.shard.count != count) {
      throw InputError(
          "{} and {}: are of runs with other settings, inputs or shard counts; merge one run at a "
          "time",
          files.front().string(), file.string());
    }
    if (are_of_other_weights(more.header, joined.header)) {
      throw InputError("{} and {}: are of runs with other weights; merge one run at a time",
                       file_of_digest.string(), file.string());
    }
    if (joined.header.weights.empty()) {
      joined.header.weights = more.header.weights;
      file_of_digest = file;
    }
    joined.has_units_of_unknown_weights |= more.has_units_of_unknown_weights;
    missing.erase(more.header.shard.index);
    joined.units.merge(more.units);
  }
  if (!missing.empty()) {
    throw InputError("{} missing; run the same command with that --shard, and merge again",
                     listed(missing, count) + (missing.size() == 1 ? " is" : " are"));
  }
  return joined;
}

void require_units(const Results& joined, Index end) {
  const Index count = joined.header.shard.count;
  std::set<Index> unfinished;
  for (Index unit = 0; unit < end && std::ssize(unfinished) < count; ++unit) {
    if (!joined.units.contains(unit)) unfinished.insert(unit % count);
  }
  if (unfinished.empty()) return;
  throw InputError("{} did not finish; the same command goes on where it stopped",
                   listed(unfinished, count));
}

Journal::Journal(const Path& path, const RunHeader& header, const Json& plan, const Json& options)
    : path_(path) {
  if (path.has_parent_path()) make_folder(path.parent_path());
  if (std::error_code missing; std::filesystem::is_other(path, missing)) {
    throw InputError("{}: is a device or a pipe; results need a regular file", path.string());
  }
  file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file_) throw InputError("{}: cannot be written: {}", path.string(), last_system_error());
  // Some cluster file systems have no locks, and that is no reason to refuse them.
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("{}: another process is writing it; wait, or use --shard", path.string());
  }
  const std::string bytes = read_in_place(path);
  if (bytes.empty()) {
    JsonMembers first{{"format", kFormat},
                      {"version", kVersion},
                      {"command", header.command},
                      {"fingerprint", header.fingerprint},
                      {"units", header.units},
                      {"shard", header.shard.index},
                      {"shards", header.shard.count},
                      {"options", options},
                      {"plan", plan}};
    if (!header.weights.empty()) first.emplace_back("weights", header.weights);
    append(Json::object(first));
    return;
  }
  Results results = parse_results(path, bytes);
  if (results.header.fingerprint != header.fingerprint || results.header.shard != header.shard) {
    throw InputError(
        "{}: holds results of other settings, inputs or shards, which must not be mixed; name "
        "another file, or delete it",
        path.string());
  }
  if (are_of_other_weights(results.header, header)) {
    throw InputError(
        "{}: holds results of other weights, which must not be mixed; name another file, or "
        "delete it",
        path.string());
  }
  has_units_of_unknown_weights_ = !header.weights.empty() && results.has_units_of_unknown_weights;
  if (!results.first_line_has_weights) weights_in_units_ = header.weights;
  earlier_ = std::move(results.units);
  const std::size_t whole = whole_length(bytes);
  if (::ftruncate(file_.get(), static_cast<off_t>(whole)) != 0 ||
      (bytes[whole - 1] != '\n' && !write_all(file_.get(), "\n"))) {
    throw InputError("{}: cannot be written: {}", path.string(), last_system_error());
  }
}

void Journal::add(Index unit, JsonMembers members) {
  members.insert(members.begin(), {"unit", unit});
  if (!weights_in_units_.empty()) members.emplace_back("weights", weights_in_units_);
  append(Json::object(members));
}

/// A kill loses nothing that was written, and a power cut only what came within a second of a sync.
void Journal::append(const Json& line) {
  const auto now = std::chrono::steady_clock::now();
  const bool due = now - synced_ > std::chrono::seconds(1);
  const off_t end = ::lseek(file_.get(), 0, SEEK_END);
  if (!write_all(file_.get(), line.text() + '\n') || (due && ::fdatasync(file_.get()) != 0)) {
    const std::string cause = last_system_error();
    // A later run could not tell part of a first line from a file that is none of its own.
    if (end == 0) ::unlink(path_.c_str());
    throw InputError("{}: cannot be written: {}{}", path_.string(), cause,
                     end == 0 ? "" : "; the units before this one are kept");
  }
  if (due) synced_ = now;
}

}  // namespace scissorhands
