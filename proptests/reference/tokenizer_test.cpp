#include "proptests/support/support.hpp"
#include "reference/base/json.hpp"
#include "reference/text/pattern.hpp"
#include "reference/text/tokenizer.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

Path folder_of(const std::string& style) { return source_path("data/golden/tokenizers/" + style); }
Tokenizer load(const Path& folder) { return load_tokenizer(ModelFiles::in_folder(folder)); }

class Tokenizers : public testing::TestWithParam<std::string> {};

TEST_P(Tokenizers, GiveTheIdsOfTheTokenizersLibrary) {
  const Tokenizer tokenizer = load(folder_of(GetParam()));
  const auto cases = JsonValue::read(folder_of(GetParam()) / "cases.json").elements();
  ASSERT_GE(cases.size(), 30U);
  for (const JsonValue& one : cases) {
    std::vector<Token> expected;
    for (const JsonValue& id : one["ids"].elements())
      expected.push_back(static_cast<Token>(id.integer(0)));
    EXPECT_EQ(tokenizer.encode(one["text"].string()), expected) << one["text"].string();
  }
}

TEST_P(Tokenizers, PutOneBosBeforeADocumentIfTheModelWantsIt) {
  const Tokenizer tokenizer = load(folder_of(GetParam()));
  const std::vector<Token> document = tokenizer.encode_document("The tide");
  const bool wants = GetParam() == "opt" || GetParam() == "llama3";
  EXPECT_EQ(document.size(), tokenizer.encode("The tide").size() + (wants ? 1 : 0));
  EXPECT_EQ(tokenizer.encode_document(tokenizer.decode(document)), document);
}

INSTANTIATE_TEST_SUITE_P(, Tokenizers, testing::Values("gpt2", "smollm", "qwen2", "llama3", "opt"),
                         [](const auto& info) { return info.param; });

TEST(Tokenizer, DecodesWhatItEncodes) {
  const Tokenizer tokenizer = load(folder_of("gpt2"));
  const std::string text = "naïve\r\n\t日本語 🙂<|endoftext|>" + std::string(100'000, 'e') +
                           std::string(100'000, ' ') + "x";
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
}

TEST(Tokenizer, AnEmptyFileOfMergesIsRefused) {
  const Scratch scratch;
  scratch.copy(folder_of("opt"));
  scratch.write("merges.txt", "");
  EXPECT_TRUE(refuses([&] { load(scratch.path()); }, "merges.txt: is empty"));
}

TEST(Pattern, IsInOnigurumasDialect) {
  using Pieces = std::vector<std::string_view>;
  // In Perl's dialect, \h is white space, && is no intersection, and {1,2}+ is possessive.
  EXPECT_EQ(Pattern(R"(\h+)", "").split("beef tea"), (Pieces{"beef", " t", "ea"}));
  EXPECT_EQ(Pattern("[a-z&&[^aeiou]]+", "").split("string"), (Pieces{"str", "i", "ng"}));
  EXPECT_EQ(Pattern(R"(\d{1,2}+)", "").split("12345"), Pieces{"12345"});
  EXPECT_EQ(Pattern("a.", "", Pattern::Syntax::kLiteral).split("aba."), (Pieces{"ab", "a."}));
}

TEST(Pattern, ThatIsBrokenOrNeverEndsIsNamed) {
  EXPECT_TRUE(refuses([] { Pattern("(a", "file"); }, "file: is not a valid pattern"));
  std::string text(81, 'a');
  text.back() = 'b';
  EXPECT_TRUE(
      refuses([&] { Pattern("(a|aa)+\\1[^ab]", "file").split(text); }, "file: cannot be matched"));
}

TEST(TextStream, GivesWholeCharactersOnly) {
  TextStream stream;
  EXPECT_EQ(stream.push("a\xE6"), "a");
  EXPECT_EQ(stream.push("\x97"), "");
  EXPECT_EQ(stream.push("\xA5\xB9\xE6z\xF0\x9F"), "日\uFFFD\uFFFDz");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

TEST(Tokenizer, AnyOtherKindIsRefusedByName) {
  const auto refuses_edit = [](const std::string& from, const std::string& to,
                               std::string_view fragment) {
    const Scratch scratch;
    scratch.copy(folder_of("qwen2"));
    scratch.edit("tokenizer.json", from, to);
    return refuses([&] { load(scratch.path()); }, fragment);
  };
  EXPECT_TRUE(refuses_edit(R"("BPE")", R"("Unigram")", "'Unigram' is not supported"));
  EXPECT_TRUE(refuses_edit(R"("NFC")", R"("NFKC")", "'NFKC' is not supported"));
  EXPECT_TRUE(refuses_edit(R"("ByteLevel")", R"("Whitespace")", "'Whitespace' is not supported"));
  EXPECT_TRUE(refuses([] { load(source_path("data/golden/tiny-llama")); }, "--tokens"));
}

TEST(Tokenizer, SentencePiecesOwnFileIsNamedWithTheWayToConvertIt) {
  const Scratch scratch;
  scratch.write("tokenizer.model", "pieces");
  EXPECT_TRUE(refuses([&] { load(scratch.path()); }, "only as SentencePiece's tokenizer.model"));
  EXPECT_TRUE(refuses([&] { load(scratch.path()); }, "save_pretrained"));
}

TEST(Tokenizer, SettingsThatWouldChangeTheIdsAreRefusedByName) {
  const Scratch scratch;
  scratch.copy(folder_of("setups"));
  const auto refuses_with = [&](const char* settings, std::string_view fragment) {
    scratch.write("tokenizer_config.json", settings);
    return refuses([&] { load(scratch.path()); }, fragment);
  };
  EXPECT_TRUE(refuses_with(R"({"tokenizer_class": "CodeLlamaTokenizer"})", "'CodeLlamaTokenizer'"));
  EXPECT_TRUE(refuses_with(R"({"split_special_tokens": true})", "'split_special_tokens'"));
  scratch.write("config.json", R"({"model_type": "mistral"})");
  EXPECT_TRUE(refuses_with(R"({"fix_mistral_regex": true})", "'fix_mistral_regex'"));
}

TEST(Tokenizer, AStartThatANormaliserMovesIsNotTakenForTheFirstWord) {
  const auto read = [](const std::string& content) {
    const char* first = R"({"type": "Metaspace", "replacement": "_", "prepend_scheme": "first"})";
    const std::string replace = R"({"type": "Replace", "pattern": {"String": " "}, "content": )";
    read_pre_tokenizer(JsonValue::parse(first, ""), JsonValue::parse(replace + content + '}', ""));
  };
  EXPECT_NO_THROW(read(R"("_")"));
  EXPECT_TRUE(refuses([&] { read(R"("")"); }, "the prepend_scheme 'first'"));
}

TEST(Tokenizer, AByteLevelFileKeepsItsRulesOfSplittingUnderAnyClass) {
  const std::vector<Token> expected = load(folder_of("smollm")).encode("a  1234");
  for (const std::string name : {"GPT2Tokenizer", "LlamaTokenizerFast"}) {
    const Scratch scratch;
    scratch.copy(folder_of("smollm"));
    scratch.write("tokenizer_config.json", R"({"tokenizer_class": ")" + name + "\"}");
    EXPECT_EQ(load(scratch.path()).encode("a  1234"), expected) << name;
  }
}

TEST(Tokenizer, AnUnknownTokenThatIsNoTokenIsNamedOnceItIsNeeded) {
  const Scratch scratch;
  scratch.copy(folder_of("setups"));
  scratch.edit("tokenizer.json", R"("unk_token": "<unk>")", R"("unk_token": "<none>")");
  const Tokenizer tokenizer = load(scratch.path());
  EXPECT_EQ(tokenizer.encode("the 水"), load(folder_of("setups")).encode("the 水"));
  EXPECT_TRUE(refuses([&] { tokenizer.encode("🙂"); }, "its unk_token '<none>' is no token"));
}

TEST(Tokenizer, TokenByTokenAContinuationKeepsItsSpacesAndCharacters) {
  const Tokenizer tokenizer = load(folder_of("setups"));
  const std::vector<Token> ids = tokenizer.encode("so water  水 café\nthe end");
  TextStream stream;
  std::string text = "so";
  for (const Token id : std::span(ids).subspan(tokenizer.encode("so").size()))
    text += stream.push(tokenizer.decode({&id, 1}));
  EXPECT_EQ(text + stream.finish(), "so water  水 café\nthe end");
}

TEST(Tokenizer, ReplacementsCannotGrowATextWithoutBound) {
  const auto doubling = [](int stages, const std::string& content) {
    std::string list = R"({"type": "NFC"})";
    for (int i = 0; i < stages; ++i)
      list += R"(, {"type": "Replace", "pattern": {"String": "a"}, "content": ")" + content + "\"}";
    return read_normalizer(
        JsonValue::parse(R"({"type": "Sequence", "normalizers": [)" + list + "]}", ""));
  };
  EXPECT_EQ(doubling(3, "aa")("ab"), "aaaaaaaab");
  EXPECT_TRUE(refuses([&] { doubling(60, "aa")("ab"); }, "more than 32 times as long"));
  EXPECT_TRUE(refuses([&] { doubling(1, std::string(33, 'b')); }, "more than 32 bytes"));
}

}  // namespace
}  // namespace scissorhands
