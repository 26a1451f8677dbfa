// The arrows of docs/architecture.md, as the #include lines draw them.
#include <algorithm>
#include <map>

#include "proptests/support/support.hpp"
#include "reference/base/parse.hpp"

namespace scissorhands {
namespace {

using Names = std::vector<std::string>;
using Arrows = std::map<std::string, Names>;

/// What each folder may include: these, and whatever these may.
const Arrows& arrows() {
  static const Arrows all{
      {"reference/base", {}},
      {"reference/checkpoint", {"reference/base"}},
      {"reference/hub", {"reference/checkpoint"}},
      {"reference/text", {"reference/checkpoint"}},
      {"reference/vectors", {"reference/checkpoint"}},
      {"reference/attention", {"reference/vectors"}},
      {"reference/cache", {"reference/attention"}},
      {"reference/transformer", {"reference/cache"}},
      {"reference/theory", {"reference/cache"}},
      {"oracle/abi", {}},
      {"oracle/host", {"reference/base"}},
      {"oracle/contract", {"oracle/abi", "reference/transformer"}},
      {"oracle/worker", {"oracle/abi", "reference/base"}},
      {"oracle/report", {"oracle/host"}},
      {"oracle/judge", {"oracle/contract"}},
      {"oracle/subjects", {"oracle/contract", "oracle/host", "oracle/worker"}},
      {"oracle/runs", {"oracle/report"}},
      {"oracle/cases", {"oracle/judge", "oracle/runs", "oracle/subjects"}},
      {"oracle/quality", {"oracle/runs", "oracle/subjects", "reference/text"}},
      {"oracle/bench", {"oracle/report", "oracle/subjects"}},
      {"oracle/compare", {"oracle/cases", "oracle/quality"}},
      {"oracle/paper", {"oracle/quality", "reference/theory"}},
      {"oracle/cli", {"oracle/bench", "oracle/compare", "oracle/paper", "reference/hub"}},
      {"oracle/python", {"oracle/contract"}}};
  return all;
}

/// The folder and all that it reaches, each with a slash at its end.
Names reach_of(const std::string& folder) {
  Names reached{folder + '/'};
  for (const std::string& target : arrows().at(folder)) {
    std::ranges::copy(reach_of(target), std::back_inserter(reached));
  }
  return reached;
}

std::vector<Path> sources_in(const std::string& folder) {
  const Names endings{".cpp", ".hpp", ".h", ".cu", ".cuh"};
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path(folder))) {
    if (std::ranges::count(endings, entry.path().extension().string()) > 0) files.push_back(entry);
  }
  return files;
}

/// The lines under `folder` that include something which `is_wrong`, each as "file: line". It is
/// given the name with its opening quote or bracket.
Names includes_where(const std::string& folder,
                     const std::function<bool(const std::string&)>& is_wrong) {
  constexpr std::string_view kInclude = "#include ";
  Names found;
  for (const Path& file : sources_in(folder)) {
    for (const std::string& line : split(read_bytes(file), "\n")) {
      if (line.starts_with(kInclude) && is_wrong(line.substr(kInclude.size())))
        found.push_back(file.string() + ": " + line);
    }
  }
  return found;
}

Names includes_outside(const std::string& folder, const Names& allowed) {
  return includes_where(folder, [&](const std::string& name) {
    const auto is_under = [&](const std::string& prefix) { return name.starts_with('"' + prefix); };
    return is_under("") && std::ranges::none_of(allowed, is_under);
  });
}

Names includes_of_files_or_processes(const std::string& folder) {
  return includes_where(folder, [](const std::string& name) {
    const Names marks{"file",   "safetensors", "json",    "stream", "cstdio",
                      "unistd", "sys/",        "process", "spawn"};
    return !name.ends_with("profile.hpp\"") &&
           std::ranges::any_of(marks, [&](const std::string& mark) {
             return name.find(mark) != std::string::npos;
           });
  });
}

TEST(Layers, EveryFolderHasItsArrowsAndKeepsToThem) {
  for (const std::string top : {"oracle", "reference"}) {
    for (const auto& entry : std::filesystem::directory_iterator(source_path(top))) {
      if (entry.path().filename() == "CMakeLists.txt") continue;
      const std::string folder = top + '/' + entry.path().filename().string();
      if (sources_in(folder).empty()) continue;
      ASSERT_TRUE(arrows().contains(folder)) << folder;
      EXPECT_EQ(includes_outside(folder, reach_of(folder)), Names{});
    }
  }
}

TEST(Layers, TheGpuCodeSharesOnlyTheInterfaceAndTheLoader) {
  EXPECT_EQ(includes_outside("gpu", {"gpu/", "oracle/abi/", "reference/checkpoint/"}), Names{});
  EXPECT_EQ(includes_outside("gpu/kernels",
                             {"gpu/kernels/", "gpu/runtime/simt.hpp", "gpu/runtime/device.hpp"}),
            Names{});
}

TEST(Layers, TheJudgeKnowsNoFileAndNoProcess) {
  EXPECT_EQ(includes_of_files_or_processes("oracle/judge"), Names{});
  EXPECT_NE(includes_of_files_or_processes("oracle/cases"), Names{});
}

TEST(Layers, AnArrowThatIsNotAllowedIsSeen) {
  EXPECT_NE(includes_outside("oracle/cases", reach_of("oracle/judge")), Names{});
}

TEST(Layers, AStorageFormatIsNamedInFewFiles) {
  Names naming;
  for (const char* top : {"oracle", "reference"}) {
    for (const Path& file : sources_in(top)) {
      const std::string text = lower_case(read_bytes(file));
      if (text.find("int4") != std::string::npos) naming.push_back(file);
    }
  }
  EXPECT_FALSE(naming.empty());
  EXPECT_LE(naming.size(), 15U) << testing::PrintToString(naming);
}

}  // namespace
}  // namespace scissorhands
