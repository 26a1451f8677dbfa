// Tokenizers as model folders have them, against the ids and texts of transformers.
#include <map>

#include "proptests/support/support.hpp"
#include "reference/base/json.hpp"
#include "reference/text/tokenizer.hpp"

namespace scissorhands {
namespace {

Path golden(const std::string& name) { return source_path("data/golden/tokenizers/" + name); }

std::vector<Token> ids_in(const JsonValue& array) {
  std::vector<Token> ids;
  for (const JsonValue& id : array.elements()) ids.push_back(static_cast<Token>(id.integer(0)));
  return ids;
}

/// The text of an object with the members of each of `layers`, of which the later ones win.
std::string overlaid(const std::vector<JsonValue>& layers) {
  std::map<std::string, std::string> members;
  for (const JsonValue& layer : layers) {
    for (const auto& [key, value] : layer.members()) members[key] = value.dump();
  }
  std::string text;
  for (const auto& [key, value] : members)
    text += (text.empty() ? "\"" : ",\"") + key + "\":" + value;
  return '{' + text + '}';
}

Tokenizer load_setup(const JsonValue& setup) {
  const Scratch scratch;
  scratch.copy(golden(setup["base"].string()));
  if (const Path path = scratch.path() / "tokenizer.json"; std::filesystem::exists(path)) {
    const JsonValue base = JsonValue::read(path);
    const JsonValue model =
        JsonValue::parse("{\"model\":" + overlaid({base["model"], setup["model"]}) + '}', "");
    scratch.write("tokenizer.json", overlaid({base, setup["stages"], model}));
  }
  for (const auto& [name, contents] : setup["files"].members())
    scratch.write(name, contents.dump());
  return load_tokenizer(ModelFiles::in_folder(scratch.path()));
}

TEST(TokenizerSetups, EncodeAndDecodeAsTransformersDoes) {
  const Path path = golden("setups/setups.jsonl");
  const std::vector<JsonValue> setups = parse_records(path, read_text(path));
  const std::vector<JsonValue> texts = JsonValue::read(golden("setups/texts.json")).elements();
  ASSERT_GE(setups.size(), 50U);
  ASSERT_GE(texts.size(), 10U);
  for (const JsonValue& setup : setups) {
    SCOPED_TRACE(setup["name"].string());
    const Tokenizer tokenizer = load_setup(setup);
    EXPECT_EQ(tokenizer.encode_document(""), ids_in(setup["leading"]));
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::vector<Token> ids = ids_in(setup["ids"].elements().at(i));
      EXPECT_EQ(tokenizer.encode(texts[i].string()), ids) << texts[i].dump();
      EXPECT_EQ(tokenizer.decode_from_start(ids), setup["decoded"].elements().at(i).string());
    }
  }
}

}  // namespace
}  // namespace scissorhands
