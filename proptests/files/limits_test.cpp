// The limits of docs/files.md. Large files here are sparse, and take no room.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include "oracle/cases/case_file.hpp"
#include "oracle/contract/trace_file.hpp"
#include "proptests/cli/fixture.hpp"
#include "reference/base/json_writer.hpp"
#include "reference/checkpoint/safetensors.hpp"
#include "reference/checkpoint/torch_file.hpp"
#include "reference/text/pattern.hpp"
#include "reference/text/tasks.hpp"
#include "reference/text/tokenizer.hpp"

namespace scissorhands {
namespace {

using namespace std::string_literals;

std::string repeated(std::string_view piece, Index times) {
  std::string text;
  for (Index i = 0; i < times; ++i) text += piece;
  return text;
}

std::string array_of(const std::string& element, Index count) {
  return '[' + repeated(element + ',', count - 1) + element + ']';
}

class Limits : public Cli {
 protected:
  Path padded(const std::string& start, Index zeros) const {
    Path path = scratch.write("file", start);
    std::filesystem::resize_file(path, start.size() + zeros);
    return path;
  }

  /// Tensors of zeros, with the metadata of a trace or a case.
  Path tensors(const std::string& format, const std::map<std::string, Shape>& shapes) const {
    std::string header = fmt::format(
        R"({{"__metadata__": {{"format": "scissorhands-{}", "version": "1", "fill": "0", )"
        R"("policy": "scissorhands", "budget": "20"}})",
        format);
    Index end = 0;
    for (const auto& [name, shape] : shapes) {
      const Index start = std::exchange(end, end + 4 * element_count(shape).value_or(0));
      header +=
          fmt::format(R"(, "{}": {{"dtype": "{}", "shape": [{}], "data_offsets": [{}, {}]}})", name,
                      name == "calls" ? "I32" : "F32", fmt::join(shape, ","), start, end);
    }
    header += '}';
    return padded(bytes_of(std::vector<std::uint64_t>{header.size()}) + header, end);
  }

  /// The older stream of one tensor. Its shape is also its strides.
  Path pickled(const std::string& name, const std::string& shape) const {
    const std::string length = bytes_of(std::vector{static_cast<std::uint32_t>(name.size())});
    return scratch.write(
        "file", "N.M\xE9\x03.N.}X"s + length + name +
                    "ctorch._utils\n_rebuild_tensor_v2\n((Nctorch\nByteStorage\nU\x01kNNtQK\0("s +
                    shape + "t(" + shape + "ttRs.]U\x01ka." +
                    bytes_of(std::vector<std::uint64_t>{1}) + 'x');
  }
};

TEST_F(Limits, OfAFileThatIsReadWhole) {
  const std::string huge = padded("", (Index{1} << 30) + 1);
  const Arguments eval{"eval", "--model", model};
  for (const Arguments& command : {eval + Arguments{"--text", huge},
                                   eval + Arguments{"--tokens", huge},
                                   eval + Arguments{"--task", "piqa", "--data", huge},
                                   eval + Arguments{"--layer-budget", huge},
                                   {"memory", "--model", huge},
                                   {"merge", huge}}) {
    EXPECT_EQ(run(command), 2);
    EXPECT_TRUE(contains(err, "larger than 1 GiB"));
  }
}

TEST_F(Limits, OfJson) {
  const auto nested = [](Index depth) { return repeated("[", depth) + repeated("]", depth); };
  EXPECT_EQ(JsonValue::parse(nested(100), "").dump(), nested(100));
  EXPECT_TRUE(refuses([&] { JsonValue::parse(nested(101), ""); }, "more than 100 levels"));
  EXPECT_EQ(JsonValue::parse(array_of(Json(repeated("[", 101)).text(), 101), "").elements().size(),
            101U);
  EXPECT_TRUE(refuses([] { JsonValue::parse(array_of("0", 20'000'000), ""); },
                      "more than 20000000 JSON values"));
}

TEST_F(Limits, OfAConfig) {
  for (const auto& [key, most] :
       std::map<std::string, Index>{{"num_hidden_layers", 4096},
                                    {"num_attention_heads", 4096},
                                    {"head_dim", 4096},
                                    {"hidden_size", 1 << 22},
                                    {"intermediate_size", 1 << 22},
                                    {"vocab_size", 1 << 22},
                                    {"max_position_embeddings", 2'000'000'000}}) {
    for (const Index value : {most, most + 1}) {
      const Path config = scratch.write("config.json", read_bytes(model + "/config.json"));
      scratch.edit("config.json", "\n}", fmt::format(R"(, "{}": {}}})", key, value));
      EXPECT_EQ(run({"memory", "--model", config}), value == most ? 0 : 2) << key << err;
    }
    EXPECT_TRUE(contains(err, key));
  }
}

TEST_F(Limits, OfSafetensors) {
  const Path long_header = padded(bytes_of(std::vector<std::uint64_t>{100'000'001}), 100'000'001);
  EXPECT_TRUE(refuses([&] { read_safetensors(long_header); }, "larger than the 100000000 bytes"));
  EXPECT_NO_THROW(read_safetensors(tensors("", {{"a", Shape(16, 1)}})));
  EXPECT_TRUE(
      refuses([&] { read_safetensors(tensors("", {{"a", Shape(17, 1)}})); }, "more than 16"));
  EXPECT_NO_THROW(read_safetensors(tensors("", {{"a", {0, 1 << 24, 1 << 24}}})));
  EXPECT_TRUE(
      refuses([&] { read_safetensors(tensors("", {{"a", {0, 1 << 24, 1 << 25}}})); }, "2^48"));
}

TEST_F(Limits, OfAPickle) {
  const auto refused = [](const Path& path, std::string_view cause) {
    return refuses([&] { read_torch_file(path); }, cause);
  };
  EXPECT_EQ(read_torch_file(pickled(repeated("a", 256), repeated("K\x01", 16))).tensors.size(), 1U);
  EXPECT_TRUE(refused(pickled(repeated("a", 257), "K\x01"), "256 bytes in its name"));
  EXPECT_TRUE(refused(pickled("a", repeated("K\x01", 17)), "16 axes"));
  EXPECT_TRUE(refused(pickled("a", repeated("K\xFF", 7)), "2^48 elements"));
  EXPECT_TRUE(refused(scratch.write("file", repeated("N", 2'000'001)), "more than 2000000 values"));
  EXPECT_TRUE(
      refused(scratch.write("file", repeated("(", 8'000'001)), "more than 8000000 opcodes"));
}

TEST_F(Limits, OfWhatAnArchiveUnpacksTo) {
  const Path path = scratch.path() / "archive";
  const std::string zeros(1 << 20, '\0');
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE, nullptr);
  zip_file_add(archive, "a/data.pkl", zip_source_buffer(archive, zeros.data(), zeros.size(), 0), 0);
  ASSERT_EQ(zip_close(archive), 0);
  EXPECT_TRUE(refuses([&] { read_torch_file(path); }, "more than 64 times its size"));
}

TEST_F(Limits, OfTracesAndCases) {
  const auto with = [&](const char* format, const Shape& qkv, const Shape& calls = {0, 1}) {
    return tensors(format, {{"q", qkv}, {"k", qkv}, {"v", qkv}, {"calls", calls}});
  };
  EXPECT_TRUE(refuses([&] { read_trace(with("trace", {1, 1025, 1024})); }, "above 2^20"));
  EXPECT_TRUE(refuses([&] { read_trace(with("trace", {257, 1024, 1024})); }, "more than 2^28"));
  EXPECT_TRUE(refuses([&] { load_case(with("case", {257, 1024, 1024})); }, "more than 2^28"));
  EXPECT_EQ(load_case(with("case", {0, 2, 1}, {1, 32768})).setup.batch, 32768);
  EXPECT_TRUE(refuses([&] { load_case(with("case", {0, 2, 1}, {1, 32769})); }, "65536 KV heads"));
  EXPECT_TRUE(refuses([&] { load_case(with("case", {0, 2, 1}, {4097, 4096})); }, "more than 2^24"));
}

TEST_F(Limits, OfAQuestion) {
  const auto read = [&](Index choices) {
    const std::string record =
        R"({"query": "q", "gold": 0, "choices": )" + array_of(R"("a")", choices) + '}';
    return read_questions(Task::kChoices, scratch.write("task", record)).at(0).choices.size();
  };
  EXPECT_EQ(read(100), 100U);
  EXPECT_TRUE(refuses([&] { read(101); }, "more than 100 choices"));
}

TEST_F(Limits, OfATokenizer) {
  const auto load = [&](Index stages) {
    scratch.write("tokenizer.json",
                  R"({"model": {"vocab": {}, "merges": []}, "pre_tokenizer": {"type": "ByteLevel"},
                      "normalizer": {"type": "Sequence", "normalizers": )" +
                      array_of(R"({"type": "NFC"})", stages) + "}}");
    load_tokenizer(ModelFiles::in_folder(scratch.path()));
  };
  EXPECT_NO_THROW(load(64));
  EXPECT_TRUE(refuses([&] { load(65); }, "more than 64 stages"));
  EXPECT_NO_THROW(Pattern(repeated("a", 16'384), ""));
  EXPECT_TRUE(refuses([] { Pattern(repeated("a", 16'385), ""); }, "more than 16384 bytes"));
}

TEST_F(Limits, OfLayerWeightsAndShards) {
  EXPECT_EQ(
      run({"memory", "--model", model, "--layer-budget", scratch.write("w", "[1e100, 1e100]")}), 2);
  EXPECT_TRUE(contains(err, "below 1e100"));
  const Path results =
      scratch.write("results", read_bytes(source_path("data/formats/results-v1-eval.jsonl")));
  scratch.edit("results", R"("shards": 1)", R"("shards": 1000001)");
  EXPECT_EQ(run({"merge", results}), 2);
  EXPECT_TRUE(contains(err, "from 1 to 1000000"));
}

}  // namespace
}  // namespace scissorhands
