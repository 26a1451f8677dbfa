#include "oracle/cli/long_run.hpp"

#include "oracle/host/installation.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

/// `run_name` tells the files under --out apart.
Path results_path(const Invocation& call, const RunHeader& header, std::string_view run_name) {
  Path path = call.has("results")
                  ? Path(call.text("results"))
                  : Path(call.text("out")) / fmt::format("{}-{}.jsonl", header.command, run_name);
  if (!call.has("shard")) return path;
  return path.replace_filename(fmt::format("{}.shard-{}-of-{}{}", path.stem().string(),
                                           header.shard.index, header.shard.count,
                                           path.extension().string()));
}

}  // namespace

Options long_run_options() {
  return {
      {"shard", "I/N", "do only share I, from 0, of N; or auto, for the rank from mpirun or Slurm"},
      {"results", "FILE", "keep every unit here, to resume or merge (default: under --out)"}};
}

LongRun::LongRun(Invocation& call, const std::string& command, Fingerprint fingerprint, Index units,
                 const Json& plan, Resume resume)
    : call_(call),
      shard_(call.has("shard") ? Shard::parse(call.text("shard")) : Shard{}),
      kept_(call.has("shard") || call.has("results")) {
  if (resume == Resume::kOnRequest && !kept_) return;
  fingerprint.add(command)
      .add(version())
      .add(units)
      .add(plan.text())
      .add(std::to_string(call.seed()));
  const RunHeader header{command, fingerprint.text(), units, shard_, fingerprint.weights()};
  // Each set of weights gets a file of its own, unless there is one from before they had a digest.
  Path path = results_path(call, header, header.fingerprint);
  std::error_code missing;
  if (!header.weights.empty() && !std::filesystem::exists(path, missing))
    path = results_path(call, header, fingerprint.add(header.weights).text());
  for (Path folder = path.parent_path();
       folder.has_relative_path() && !std::filesystem::exists(folder, missing);
       folder = folder.parent_path()) {
    new_folders_.push_back(folder);
  }
  try {
    journal_.emplace(path, header, plan, call.options());
  } catch (const InputError& error) {
    if (kept_) throw;
    call.note(fmt::format("warning: this run cannot be resumed: {}", error.what()));
    return;
  }
  if (!journal_->earlier().empty()) {
    call.note(fmt::format("resuming: {} has {}", path.string(),
                          counted(std::ssize(journal_->earlier()), "finished unit")));
  }
  if (journal_->has_units_of_unknown_weights()) {
    call.note(
        "warning: an earlier version began that file, and recorded only a sample of the weights; "
        "if they may have been edited since, delete the file or name another");
  }
}

const JsonValue* LongRun::earlier(Index unit) const {
  return journal_ && journal_->earlier().contains(unit) ? &journal_->earlier().at(unit) : nullptr;
}

void LongRun::add(Index unit, const JsonMembers& record) {
  if (journal_) journal_->add(unit, record);
}

JsonMembers LongRun::place() const {
  return {{"shard",
           call_.has("shard") ? Json(fmt::format("{}/{}", shard_.index, shard_.count)) : Json()},
          {"results", kept_ ? Json(path().string()) : Json()}};
}

void LongRun::finish() {
  if (kept_) return;
  if (journal_ && call_.output_failure()) {
    call_.note(fmt::format("{} is kept, so the same command prints the result without the work",
                           path().string()));
    return;
  }
  std::error_code in_use;
  if (journal_) std::filesystem::remove(path(), in_use);
  for (const Path& folder : new_folders_) std::filesystem::remove(folder, in_use);
}

}  // namespace scissorhands
