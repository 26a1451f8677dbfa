#include "oracle/cli/sweep_output.hpp"

#include <set>

#include "oracle/quality/depth_report.hpp"
#include "oracle/quality/sweep_report.hpp"
#include "reference/base/errors.hpp"

namespace scissorhands {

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
  const auto write = [&](const std::string& name, Picture (*draw)(const Sweep&, const Path&)) {
    const Path stem = Path(call.text("out")) / name;
    const Picture picture = draw(sweep, stem);
    call.note(picture.svg.empty() ? picture.caption
                                  : fmt::format("wrote {0}.csv and {0}.svg", stem.string()));
  };
  if (!sweep.depths.empty()) write("needle-by-depth", publish_depths);
  if (std::set(sweep.plan.asked.begin(), sweep.plan.asked.end()).size() > 1) {
    write(sweep.plan.task.empty() ? "perplexity" : sweep.plan.task, publish);
  } else if (sweep.depths.empty() && call.was_given("out")) {
    call.note("warning: --out gets no CSV file or plot, since those need two or more settings");
  }
}

}  // namespace scissorhands
