#include <cmath>
#include <limits>

#include "proptests/support/support.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/float_type.hpp"
#include "reference/base/json.hpp"
#include "reference/base/json_writer.hpp"
#include "reference/base/parallel.hpp"
#include "reference/text/documents.hpp"

namespace scissorhands {
namespace {

using namespace std::string_literals;
using enum FloatType;

double from_bits(int bits, FloatType type) {
  return decode(reinterpret_cast<const char*>(&bits), type);
}

TEST(FloatType, EverySixteenBitValueRoundTripsAndEveryMidpointGoesToEven) {
  for (const auto& [type, infinity] : {std::pair(kF16, 0x7C00), std::pair(kBF16, 0x7F80)}) {
    for (int bits = 0; bits + 1 < infinity; ++bits) {
      const double low = from_bits(bits, type);
      const double high = from_bits(bits + 1, type);
      const double negated = -low;
      ASSERT_EQ(decode_all(encode_all({&negated, 1}, type), type)[0], negated);
      ASSERT_EQ(ulp(low, type), high - low);
      ASSERT_EQ(round_to((low + high) / 2, type), bits % 2 == 0 ? low : high);
      // Through float32 first, this would round twice and land on the even neighbour.
      ASSERT_EQ(round_to(std::nextafter((low + high) / 2, high), type), high);
    }
    EXPECT_TRUE(std::isinf(from_bits(infinity, type)));
    EXPECT_TRUE(std::isnan(from_bits(infinity + 1, type)));
  }
}

TEST(FloatType, KnownValues) {
  EXPECT_EQ(from_bits(0x3C00, kF16), 1);
  EXPECT_EQ(from_bits(0x0001, kF16), 0x1p-24);
  EXPECT_EQ(from_bits(0xC000, kBF16), -2);
  EXPECT_EQ(round_to(65519.9, kF16), 65504);
  EXPECT_EQ(round_to(-65520, kF16), -std::numeric_limits<double>::infinity());
  EXPECT_EQ(round_to(0.1, kF32), static_cast<double>(0.1F));
}

TEST(Text, ReadsTheSameHoweverItWasSaved) {
  const Scratch scratch;
  for (const std::string& saved : {"a\né\n"s,
                                   "\xEF\xBB\xBF"
                                   "a\r\né\r\n"s,
                                   "a\ré\r"s,
                                   "\xFF\xFE"
                                   "a\0\r\0\n\0\xE9\0\n\0"s,
                                   "\xFE\xFF\0a\0\n\0\xE9\0\n"s}) {
    EXPECT_EQ(read_text(scratch.write("text", saved)), "a\né\n");
  }
  EXPECT_EQ(read_text(scratch.write("text", "a\r\n"), TextMode::kRaw), "a\r\n");
}

TEST(Text, NamesWhatIsWrong) {
  const Scratch scratch;
  EXPECT_TRUE(
      refuses([&] { read_text(scratch.write("latin", "a\n\xE9 ")); }, "line 2 is not valid UTF-8"));
  EXPECT_TRUE(refuses([&] { read_text(scratch.write("binary", "a\0b"s)); }, "NUL"));
  EXPECT_TRUE(refuses([&] { read_text(scratch.path()); }, "is a folder"));
  EXPECT_TRUE(refuses([&] { read_text(scratch.path() / "absent"); }, "No such file"));
}

TEST(Documents, AreTheWholeTextOrEachJsonLine) {
  const Scratch scratch;
  using Texts = std::vector<std::string>;
  EXPECT_EQ(read_documents(scratch.write("a.txt", "{a brace}\n\ntwo")), Texts{"{a brace}\n\ntwo"});
  EXPECT_EQ(read_documents(
                scratch.write("b.txt", "{\"text\": \"a\"}\r\n\r\n{\"id\": 1, \"text\": \"b\"}")),
            (Texts{"a", "b"}));
  EXPECT_TRUE(
      refuses([&] { read_documents(scratch.write("c.jsonl", "{\"text\": \"a\"}\n{\"body\": 1}")); },
              "line 2: 'text': is missing"));
}

TEST(Documents, InAFileNamedJsonAreNeverTakenForProse) {
  const Scratch scratch;
  const auto read = [&](const char* text) { return read_documents(scratch.write("a.json", text)); };
  EXPECT_EQ(read(R"([{"text": "a"}, {"text": "b"}])"), (std::vector<std::string>{"a", "b"}));
  EXPECT_TRUE(refuses([&] { read(R"({"content": "a"})"); }, "line 1: 'text': is missing"));
  EXPECT_TRUE(refuses([&] { read(R"([{"text": null}])"); }, "'[0].text': is null"));
}

TEST(TokenFiles, TakeEveryUsualForm) {
  const Scratch scratch;
  for (const char* saved :
       {"1 2 3", "1,2,\r\n\r\n3,\r\n", "\xEF\xBB\xBF[1, 2, 3]", R"(["1", "2", 3.0])", "1\t2\n3",
        "1.0 2.000000000000000000e+00 0.3E1", "1;2\n3;", R"("1","2","3")"}) {
    EXPECT_EQ(read_token_file(scratch.write("ids", saved), 4), (Document{1, 2, 3})) << saved;
  }
  EXPECT_TRUE(refuses([&] { read_token_file(scratch.write("ids", "1\n4"), 4); },
                      "line 2: '4' is not a whole number from 0 to 3"));
  EXPECT_TRUE(refuses([&] { read_token_file(scratch.write("ids", "1.5"), 4); }, "'1.5' is not"));
}

TEST(TokenFiles, NeverTakeOneNumberWithACommaForTwo) {
  const Scratch scratch;
  const auto read = [&](const char* text) {
    return read_token_file(scratch.write("ids", text), 9999);
  };
  EXPECT_TRUE(refuses([&] { read("5\n1,024\n7\n"); }, "line 2: '1,024' may be one id or two"));
  EXPECT_TRUE(refuses([&] { read("5,0;7,0"); }, "'5,0' is not a whole number"));
  EXPECT_EQ(read("1,124"), (Document{1, 124}));
  EXPECT_EQ(read("1,124\n2,3\n4"), (Document{1, 124, 2, 3, 4}));
}

TEST(Json, ASyntaxErrorIsPlacedOnce) {
  EXPECT_TRUE(
      refuses([] { parse_records("a", "{}\n{,}"); }, "a, line 2: is not valid JSON: column 2:"));
  EXPECT_TRUE(refuses([] { JsonValue::parse("[,\n]", "a"); }, "at line 1, column 2:"));
  EXPECT_TRUE(refuses([] { JsonValue::parse("\n", "a"); }, "a: is empty"));
}

TEST(Files, AFullDiskIsAnErrorAndAFailedWriteLeavesNothing) {
  const Scratch scratch;
  EXPECT_TRUE(refuses([] { write_file("/dev/full", "text"); }, "No space left"));
  scratch.write("taken/inside", "");
  EXPECT_TRUE(refuses([&] { scratch.write("taken", "text"); }, "cannot be written"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
}

TEST(Parallel, RethrowsTheErrorOfTheLowestIndex) {
  const auto task = [](Index i) {
    if (i % 10 == 7) throw InputError("task {}!", i);
  };
  EXPECT_TRUE(refuses([&] { parallel_for(100, task); }, "task 7!"));
}

// The fingerprints in users' results files depend on these very spaces.
TEST(JsonWriter, KeepsItsSpacingAndTheOrderOfMembers) {
  const Json json = Json::object({{"z", Json::array({1, 2.0, Json(), Json::array({})})},
                                  {"a", "x,\n: \xFF"},
                                  {"o", Json::object({{"b", true}})}});
  EXPECT_EQ(json.text(), R"({"z": [1, 2.0, null, []], "a": "x,\n: �", "o": {"b": true}})");
  EXPECT_EQ(json.compact_text(), R"({"z":[1,2.0,null,[]],"a":"x,\n: �","o":{"b":true}})");
}

TEST(JsonWriter, NamesTheNumbersThatJsonLacksAndKeepsEveryOther) {
  EXPECT_EQ(Json::array({std::nan(""), HUGE_VAL, -HUGE_VAL}).text(),
            R"(["NaN", "Infinity", "-Infinity"])");
  for (const double x : {0.1, 1.0 / 3, 5e-324, 1.7976931348623157e308}) {
    EXPECT_EQ(JsonValue::parse(Json(x).text(), "").real(), x);
  }
}

}  // namespace
}  // namespace scissorhands
