#include "oracle/quality/depth_report.hpp"

#include <fmt/format.h>

#include "oracle/quality/sweep_report.hpp"
#include "oracle/report/plot.hpp"

namespace scissorhands {
namespace {

double share_found(const DepthBand& band, Index setting) {
  return band.found[setting] / static_cast<double>(band.questions);
}

Series depth_curve(const Sweep& sweep, Index setting, Series look) {
  for (const DepthBand& band : sweep.depths)
    look.points.push_back({100 * band.depth, share_found(band, setting)});
  return look;
}

/// The curves mostly lie on 0 or 1, where they would hide each other in one panel.
Figure depth_figure(const Sweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  Figure figure{.title = fmt::format("Passkeys found by depth, of {} in a context of {} tokens{}",
                                     sweep.count, plan.longest,
                                     plan.virtual_gpu ? " on a " + plan.ran_on : ""),
                .columns = plan.settings.size() > 1 ? 2 : 1,
                .row_height = 215};
  for (Index s = 0; s < std::ssize(plan.settings); ++s) {
    Panel panel{
        .title = fmt::format("{:.44}: {:.0f} found", name_of(plan.settings[s]),
                             sweep.results[s].main.value * static_cast<double>(sweep.count)),
        .x = {"depth, % of the way to the question", -4, 104, false, 20},
        .y = {"share found", -0.1, 1.1, false, 0.5}};
    if (plan.has_baseline && s > 0) {
      panel.series.push_back(
          depth_curve(sweep, 0, {"the full cache", Series::Style::kDashed, colour::kGrey}));
    }
    panel.series.push_back(
        depth_curve(sweep, s, {"the panel's setting", Series::Style::kMarked, colour::kBlue}));
    figure.panels.push_back(panel);
  }
  return figure;
}

}  // namespace

Table depth_table(const Sweep& sweep) {
  Table table{.header = {"found at depth"}};
  for (const DepthBand& band : sweep.depths)
    table.header.push_back(fmt::format("{:.0f}%", 100 * band.depth));
  for (std::size_t s = 0; s < sweep.plan.settings.size(); ++s) {
    table.rows.push_back({name_of(sweep.plan.settings[s])});
    for (const DepthBand& band : sweep.depths)
      table.rows.back().push_back(fmt::format("{:.0f}/{}", band.found[s], band.questions));
  }
  return table;
}

Json depth_json(const Sweep& sweep, Index setting) {
  return objects_of(sweep.depths, [&](const DepthBand& band) {
    return JsonMembers{
        {"depth", band.depth}, {"questions", band.questions}, {"acc", share_found(band, setting)}};
  });
}

Picture publish_depths(const Sweep& sweep, const Path& stem) {
  Table data{.header = {"policy", "budget_asked", "kv", "changes", "depth", "questions", "acc"}};
  for (Index s = 0; s < std::ssize(sweep.plan.settings); ++s) {
    const Setting& setting = sweep.plan.settings[s];
    for (const DepthBand& band : sweep.depths) {
      data.rows.push_back({setting.policy, setting.budget_asked, setting.kv, setting.changes,
                           number(band.depth), std::to_string(band.questions),
                           number(share_found(band, s))});
    }
  }
  return publish(depth_figure(sweep), data, stem, "");
}

}  // namespace scissorhands
