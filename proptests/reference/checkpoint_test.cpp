#include <zip.h>

#include "proptests/support/support.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/random.hpp"
#include "reference/checkpoint/checkpoint.hpp"
#include "reference/checkpoint/safetensors.hpp"
#include "reference/checkpoint/torch_file.hpp"

namespace scissorhands {
namespace {

Path family(const std::string& name) { return source_path("data/golden/families/" + name); }

/// Loads a copy of a checkpoint with one change to one file.
testing::AssertionResult refuses_edit(const std::string& name, const std::string& file,
                                      const std::string& from, const std::string& to,
                                      std::string_view fragment) {
  const Scratch scratch;
  scratch.copy(family(name));
  scratch.edit(file, from, to);
  return refuses([&] { load_checkpoint(ModelFiles::in_folder(scratch.path())); }, fragment);
}

std::string with_header(const std::string& header, std::size_t data_bytes) {
  return bytes_of(std::vector<std::uint64_t>{header.size()}) + header +
         std::string(data_bytes, '\0');
}

TEST(Config, WhatIsNotImplementedIsRefusedByName) {
  const std::string config = "config.json";
  EXPECT_TRUE(refuses_edit("gpt2", config, R"("gpt2")", R"("mamba")", "'mamba' is not supported"));
  EXPECT_TRUE(refuses_edit("gpt2", config, "gelu_new", "mish", "activation_function"));
  EXPECT_TRUE(
      refuses_edit("llama3", config, R"("llama3")", R"("dynamic")", "'dynamic' is not supported"));
  EXPECT_TRUE(
      refuses_edit("opt", config, "{", R"({"quantization_config": {},)", "quantization_config"));
}

TEST(Checkpoint, MustAgreeWithItsConfig) {
  EXPECT_TRUE(refuses_edit("gpt2", "config.json", R"("n_layer": )", R"("n_layer": 1)",
                           "the weights lack 'h."));
  EXPECT_TRUE(
      refuses_edit("gpt2", "config.json", R"("vocab_size": )", R"("vocab_size": 1)", "has shape"));
}

TEST(Checkpoint, AShardMayNotLeaveItsFolder) {
  EXPECT_TRUE(refuses_edit("llama3", "model.safetensors.index.json", R"("model-0)",
                           R"("../model-0)", "inside the model's folder"));
}

TEST(Checkpoint, ATiedPairMayGoByEitherName) {
  const Scratch scratch;
  scratch.copy(family("gpt2"));
  scratch.edit("model.safetensors", R"("transformer.wte.weight")", R"("lm_head.weight"        )");
  const Checkpoint renamed = load_checkpoint(ModelFiles::in_folder(scratch.path()));
  const Checkpoint original = load_checkpoint(ModelFiles::in_folder(family("gpt2")));
  EXPECT_EQ(std::string_view(renamed.token_embedding.data, 64),
            std::string_view(original.head.data, 64));
}

TEST(Checkpoint, CountsItsParameters) {
  for (const char* name : {"gpt2", "qwen2"}) {
    Index stored = 0;
    const TensorFile file = read_safetensors(family(name) / "model.safetensors");
    for (const auto& [key, tensor] : file.tensors)
      stored += element_count(tensor.shape).value_or(0);
    EXPECT_EQ(read_config(family(name) / "config.json").parameter_count(), stored) << name;
  }
}

TEST(Safetensors, ReadsWhatItWrites) {
  const Scratch scratch;
  const std::vector<double> values{1, -2.5, 3};
  const TensorFile file = read_safetensors(scratch.write(
      "file", to_safetensors({{"a", "BF16", {3}, encode_all(values, FloatType::kBF16)},
                              {"b", "I64", {1, 1}, bytes_of(std::vector<std::int64_t>{-7})}},
                             {{"note", "\"quoted\"\n"}})));
  EXPECT_EQ(file.tensors.at("a").values(), values);
  EXPECT_EQ(file.tensors.at("b").values(), std::vector{-7.0});
  EXPECT_EQ(file.metadata.at("note"), "\"quoted\"\n");
}

TEST(Safetensors, DamageIsRefused) {
  const Scratch scratch;
  const auto refused = [&](const std::string& bytes, std::string_view fragment) {
    return refuses([&] { read_safetensors(scratch.write("file", bytes)); }, fragment);
  };
  const std::string a = R"({"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]})";
  EXPECT_TRUE(refused("", "is empty"));
  EXPECT_TRUE(refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS"));
  EXPECT_TRUE(refused("some text that is no tensor file", "not a safetensors file"));
  EXPECT_TRUE(refused(with_header(a + "}", 7), "cut short"));
  EXPECT_TRUE(refused(
      with_header(a + R"(, "b": {"dtype": "F32", "shape": [1], "data_offsets": [4, 8]}})", 8),
      "overlap"));
  EXPECT_TRUE(refused(
      with_header(
          R"({"a": {"dtype": "F32", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}})",
          0),
      "damaged"));
}

TEST(TorchFile, APickleThatAsksForAnythingElseIsRefused) {
  for (const char* name : {"opt", "opt-post-norm"}) {
    EXPECT_TRUE(refuses_edit(name, "pytorch_model.bin", "torch\nHalfStorage", "shelf\nOtherObject",
                             "'shelf.OtherObject', which is not on the list"));
  }
}

TEST(TorchFile, ReadsAnArchiveThatWasCompressed) {
  const Scratch scratch;
  scratch.copy(family("opt"));
  const Path path = scratch.path() / "pytorch_model.bin";
  zip_t* archive = zip_open(path.c_str(), 0, nullptr);
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i)
    zip_set_file_compression(archive, i, ZIP_CM_DEFLATE, 0);
  ASSERT_EQ(zip_close(archive), 0);
  const TensorFile original = read_torch_file(family("opt") / "pytorch_model.bin");
  const TensorFile compressed = read_torch_file(path);
  ASSERT_GT(compressed.owners.size(), original.owners.size());
  for (const auto& [name, tensor] : original.tensors)
    EXPECT_EQ(compressed.tensors.at(name).values(), tensor.values()) << name;
}

TEST(TorchFile, ATruncatedFileIsRefusedAndACorruptOneIsReadOrRefused) {
  const Scratch scratch;
  Random random{1};
  for (const char* name : {"opt", "opt-post-norm"}) {
    const std::string whole = read_bytes(family(name) / "pytorch_model.bin");
    Index refused = 0;
    for (int trial = 0; trial < 100; ++trial) {
      const std::string cut = whole.substr(0, random.below(std::ssize(whole) - 1));
      EXPECT_TRUE(refuses([&] { read_torch_file(scratch.write("cut", cut)); }, "cut"));
      std::string corrupt = whole;
      corrupt[random.below(5000)] = static_cast<char>(random.bits());
      try {
        const TensorFile file = read_torch_file(scratch.write("corrupt", corrupt));
        for (const auto& [key, tensor] : file.tensors) tensor.values();
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0);
  }
}

}  // namespace
}  // namespace scissorhands
