#include "oracle/cli/long_run.hpp"

#include <set>

#include "oracle/host/installation.hpp"
#include "oracle/report/sweeps.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {
namespace {

Path results_path(const Invocation& call, const RunHeader& header) {
  Path path =
      call.has("results")
          ? Path(call.text("results"))
          : Path(call.text("out")) / fmt::format("{}-{}.jsonl", header.command, header.fingerprint);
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
  const RunHeader header{command, fingerprint.text(), units, shard_};
  const Path path = results_path(call, header);
  std::error_code missing;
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
  std::error_code in_use;
  if (journal_) std::filesystem::remove(path(), in_use);
  for (const Path& folder : new_folders_) std::filesystem::remove(folder, in_use);
}

Option max_loss_option() {
  return {"max-loss", "P%", "name the smallest setting whose interval stays within this loss"};
}

std::optional<double> read_max_loss(const Invocation& call) {
  if (!call.has("max-loss")) return std::nullopt;
  const std::string_view text = trim(call.text("max-loss"));
  if (!text.ends_with('%'))
    throw InputError("--max-loss: {} needs its sign, as in 1%", quote(text));
  const double percent = parse_real(text.substr(0, text.size() - 1), "--max-loss");
  if (percent < 0) throw InputError("--max-loss: must not be negative");
  return percent / 100;
}

void show(Invocation& call, const Sweep& sweep, const JsonMembers& more) {
  if (call.has("max-loss") && !sweep.plan.has_baseline)
    throw InputError("--max-loss: needs a run that had a baseline");
  Section section = present(sweep, read_max_loss(call));
  section.json.insert(section.json.end(), more.begin(), more.end());
  call.print(section);
  if (std::set(sweep.plan.asked.begin(), sweep.plan.asked.end()).size() < 2) return;
  const Path stem =
      Path(call.text("out")) / (sweep.plan.task.empty() ? "perplexity" : sweep.plan.task);
  const Picture picture = publish(sweep, stem);
  call.note(picture.svg.empty() ? picture.caption
                                : fmt::format("wrote {0}.csv and {0}.svg", stem.string()));
}

}  // namespace scissorhands
