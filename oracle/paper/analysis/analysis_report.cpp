#include "oracle/paper/analysis/analysis_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "oracle/report/plot.hpp"

namespace scissorhands {
namespace {

using Style = Series::Style;

struct Column {
  const char* key;
  const char* title;
  double (*value)(const LayerAnalysis&);
};

constexpr std::array<Column, 9> kColumns{{
    {"persistence_ratio", "persistence",
     [](const LayerAnalysis& l) { return l.trained.persistence_ratio(); }},
    {"pivotal_share", "pivotal share",
     [](const LayerAnalysis& l) { return l.trained.pivotal_share(); }},
    {"repetition", "repetition", [](const LayerAnalysis& l) { return l.trained.repetition(); }},
    {"repetition_by_chance", "by chance",
     [](const LayerAnalysis& l) { return l.trained.repetition_by_chance(); }},
    {"random_persistence_ratio", "random: persistence",
     [](const LayerAnalysis& l) { return l.random.persistence_ratio(); }},
    {"random_pivotal_share", "pivotal share",
     [](const LayerAnalysis& l) { return l.random.pivotal_share(); }},
    {"random_repetition", "repetition",
     [](const LayerAnalysis& l) { return l.random.repetition(); }},
    {"random_repetition_by_chance", "by chance",
     [](const LayerAnalysis& l) { return l.random.repetition_by_chance(); }},
    {"cosine", "cos(x, F(x))", [](const LayerAnalysis& l) { return l.cosine; }},
}};

Table layer_table(const Analysis& analysis, const char* Column::* heading, int decimals) {
  Table table{.header = {"layer"}};
  for (const Column& column : kColumns) table.header.emplace_back(column.*heading);
  for (const LayerAnalysis& layer : analysis.layers) {
    auto& row = table.rows.emplace_back(1, std::to_string(&layer - analysis.layers.data()));
    for (const Column& column : kColumns) {
      const double value = column.value(layer);
      row.push_back(std::isnan(value) ? "" : fmt::format("{:.{}f}", value, decimals));
    }
  }
  return table;
}

Figure layer_figure(const Analysis& analysis) {
  const auto curve = [&](std::size_t column, std::string label, Style style,
                         std::string_view colour) {
    Series series{std::move(label), style, colour};
    for (const LayerAnalysis& layer : analysis.layers) {
      series.points.push_back(
          {static_cast<double>(series.points.size()), kColumns[column].value(layer)});
    }
    return series;
  };
  const auto layers = static_cast<double>(analysis.layers.size());
  const Axis x{"layer", -0.3, layers - 0.7, false, std::ceil(layers / 8)};
  const auto against_chance = [&](const char* title, const char* y, std::size_t first) {
    return Panel{
        title,
        x,
        {y, 0, 1.02},
        {},
        {curve(first, "trained", Style::kJoined, colour::kBlue),
         curve(first + 1, "trained, by chance", Style::kDashed, colour::kBlue),
         curve(first + 4, "random weights", Style::kLine, colour::kVermilion),
         curve(first + 5, "random weights, by chance", Style::kDotted, colour::kVermilion)}};
  };
  return {"Does importance persist?",
          3,
          {against_chance("Persistence", "late pivots that were early pivots", 0),
           against_chance("Repetition", "pivots shared by three steps", 2),
           {"Skip connection",
            x,
            {"cos(x, F(x))", 0, 1.02},
            {},
            {curve(8, "trained", Style::kJoined, colour::kBlue)}}},
          380};
}

std::string title_of(const HeadMap& map) {
  return fmt::format("layer {}, head {}", map.layer, map.query_head);
}

Picture publish_pivots(const Analysis& analysis, const Path& folder) {
  const Index length = std::ssize(analysis.survival);
  const auto end = static_cast<double>(length);
  const auto steps = sampled_steps(length);
  Figure figure{"The tokens that get more than 1/t, at three steps", 2, {}, 215};
  Table data{.header = {"layer", "head", "weights", "step", "position"}};
  for (const HeadMap& map : analysis.maps) {
    for (const bool trained : {true, false}) {
      const std::string weights = trained ? "trained" : "random";
      Series series{"", Style::kSpans, trained ? colour::kBlue : colour::kVermilion};
      for (std::size_t i = 0; i < steps.size(); ++i) {
        for (const Index position : (trained ? map.trained : map.random)[i]) {
          series.points.push_back(
              {static_cast<double>(position), static_cast<double>(steps[i]), 0.06 * end});
          data.rows.push_back({std::to_string(map.layer), std::to_string(map.query_head), weights,
                               std::to_string(steps[i]), std::to_string(position)});
        }
      }
      figure.panels.push_back({title_of(map) + ", " + weights + " weights",
                               {"position", -0.01 * end, end},
                               {"step", 0.62 * end, 1.08 * end, false, std::ceil(end / 50) * 10},
                               {},
                               {series}});
    }
  }
  return publish(
      figure, data, folder / "pivots",
      "Each row is one step. Where attention is repetitive, the marks of the three rows line up.");
}

Picture publish_survivors(const Analysis& analysis, const Path& folder) {
  const auto end = static_cast<double>(analysis.survival.size());
  Figure figure{"Which tokens each head keeps", 2, {}, 380};
  Table data{.header = {"layer", "head", "position", "last_step"}};
  for (const HeadMap& map : analysis.maps) {
    Series series{"", Style::kSpans, colour::kBlue};
    for (const Index last : map.last_seen) {
      const auto position = static_cast<double>(series.points.size());
      const double half = (static_cast<double>(last) - position) / 2;
      data.rows.push_back({std::to_string(map.layer), std::to_string(map.query_head),
                           std::to_string(series.points.size()), std::to_string(last)});
      series.points.push_back({position, position + half, half});
    }
    figure.panels.push_back(
        {title_of(map), {"position", -0.01 * end, end}, {"step", 0, end}, {}, {series}});
  }
  return publish(
      figure, data, folder / "survivors",
      "A token's line runs from its own step up to the step at which this head drops it.");
}

Picture publish_changes(const ScoreChanges& changes, const Path& folder) {
  constexpr double kWidth = (1 + ScoreChanges::kEnd) / ScoreChanges::kBins;
  const double total = std::max(1.0, changes.total());
  Series kept{"kept tokens, in bins of 0.05", Style::kJoined, colour::kBlue};
  Table data{{"from", "to", "share"}, {{"-1", "-1", number(changes.dropped / total)}}};
  for (const double count : changes.kept) {
    const double from = static_cast<double>(kept.points.size()) * kWidth - 1;
    kept.points.push_back({from + kWidth / 2, count / total});
    data.rows.push_back(
        {fmt::format("{:.2f}", from), fmt::format("{:.2f}", from + kWidth), number(count / total)});
  }
  data.rows.push_back({number(ScoreChanges::kEnd), "", number(changes.beyond / total)});
  const std::vector<Series> series{kept,
                                   {"dropped tokens",
                                    Style::kIntervals,
                                    colour::kVermilion,
                                    {{-1, changes.dropped / total}},
                                    Series::Marker::kTriangle},
                                   {"all above 2",
                                    Style::kIntervals,
                                    colour::kBlack,
                                    {{ScoreChanges::kEnd + kWidth, changes.beyond / total}},
                                    Series::Marker::kRing}};
  const Panel panel{"",
                    {"(compressed − full) ÷ full", -1.1, ScoreChanges::kEnd + 0.15},
                    logarithmic_axis("share of scores", series, &Point::y),
                    {},
                    series};
  return publish(
      {"How compression changes attention scores", 1, {panel}, 400}, data, folder / "score-change",
      "Every head, step and earlier token, from the first eviction on. The scale is logarithmic.");
}

Section summary_of(const Analysis& analysis) {
  Pivots trained, random;
  for (const LayerAnalysis& layer : analysis.layers) {
    trained += layer.trained;
    random += layer.random;
  }
  const ScoreChanges& changes = analysis.changes;
  const bool evicted = changes.total() > 0;
  const auto members_of = [](const LayerAnalysis& layer) {
    JsonMembers members;
    for (const Column& column : kColumns) {
      members.emplace_back(column.key,
                           std::isnan(column.value(layer)) ? Json() : Json(column.value(layer)));
    }
    return members;
  };
  return {.title = "Persistence",
          .introduction =
              "A token is pivotal for step t if it gets more than 1/t. Persistence is the share of "
              "the first half's tokens that are pivotal late, which were pivotal early too; chance "
              "alone would give the pivotal share. Repetition is the share that three late steps "
              "have in common. The control has the same shapes and random weights.",
          .headline =
              fmt::format("persistence is {:.3f} where chance gives {:.3f}; with random weights "
                          "{:.3f} and {:.3f} ({} in {})",
                          trained.persistence_ratio(), trained.pivotal_share(),
                          random.persistence_ratio(), random.pivotal_share(),
                          counted(analysis.tokens, "token"), counted(analysis.windows, "window")),
          .tables = {layer_table(analysis, &Column::title, 3)},
          .details =
              evicted ? fmt::format("Under the budget, {:.1f}% of scores fall to zero; the others "
                                    "change by a median of {}.\n",
                                    100 * changes.dropped / changes.total(),
                                    changes.median_of_kept()
                                        ? fmt::format("{:+.1f}%", 100 * *changes.median_of_kept())
                                        : "more than +200%")
                      : "The budget was never reached, so no score changed.\n",
          .json = {{"tokens", analysis.tokens},
                   {"windows", analysis.windows},
                   {"layers", objects_of(analysis.layers, members_of)},
                   {"dropped_share", evicted ? Json(changes.dropped / changes.total()) : Json()},
                   {"median_change_of_kept", changes.median_of_kept()}}};
}

}  // namespace

std::vector<Section> present(const Analysis& analysis, const std::vector<std::string>& pieces,
                             const Path& folder) {
  Section summary = summary_of(analysis);
  summary.pictures = {publish(layer_figure(analysis), layer_table(analysis, &Column::key, 6),
                              folder / "persistence",
                              "Only the gap between a solid line and its broken one is evidence."),
                      publish_pivots(analysis, folder)};
  const Picture& first = summary.pictures.front();
  if (first.svg.empty()) summary.details += first.caption + '\n';
  const Section budget{
      .title = "Under the budget",
      .headline = "what is kept, and what becomes of the scores",
      .pictures = {publish_survivors(analysis, folder), publish_changes(analysis.changes, folder)}};
  Section text{.title = "The text",
               .introduction =
                   "The darker a token, the larger the share of the later steps that saw it, over "
                   "all heads.",
               .headline = "the first window, shaded by how long its tokens survive"};
  for (std::size_t i = 0; i < pieces.size(); ++i)
    text.passage.push_back({pieces[i], analysis.survival[i]});
  return {summary, budget, text};
}

}  // namespace scissorhands
