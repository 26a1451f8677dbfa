#include "reference/text/id_records.hpp"

#include <optional>

#include "reference/base/errors.hpp"
#include "reference/text/padding.hpp"

namespace scissorhands {
namespace {

struct IdRow {
  std::vector<Token> ids;
  std::optional<JsonValue> unmasked;  ///< its place in the file, if no mask came with it
};

/// What goes with each of `count` ids or rows. It is empty if `value` is missing.
std::vector<JsonValue> one_for_each(const JsonValue& value, std::size_t count) {
  if (!value) return {};
  std::vector<JsonValue> elements = value.elements();
  if (elements.size() != count) {
    value.refuse(fmt::format("has {} elements, but its input_ids have {}", elements.size(), count));
  }
  return elements;
}

bool is_attended(const JsonValue& flag) {
  const std::string text = flag.dump();
  return text == "true" || (text != "false" && flag.integer(0, 1) == 1);
}

std::vector<Token> without_padding(const std::vector<JsonValue>& ids, const JsonValue& mask,
                                   Index vocabulary) {
  const std::vector<JsonValue> flags = one_for_each(mask, ids.size());
  std::vector<Token> kept;
  bool ended = false;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (mask && !is_attended(flags[i])) {
      ended = !kept.empty();
    } else if (ended) {
      mask.refuse("hides tokens in the middle; only padding at either end can be left out");
    } else {
      kept.push_back(static_cast<Token>(ids[i].integer(0, vocabulary - 1)));
    }
  }
  return kept;
}

void read_id_rows(const JsonValue& value, const JsonValue& mask, Index vocabulary,
                  std::vector<IdRow>& rows) {
  if (value.is_object()) {
    read_id_rows(value["input_ids"], value["attention_mask"], vocabulary, rows);
    return;
  }
  const std::vector<JsonValue> elements = value.elements();
  if (elements.empty() || (!elements[0].is_array() && !elements[0].is_object())) {
    rows.push_back(
        {without_padding(elements, mask, vocabulary), mask ? std::nullopt : std::optional(value)});
    return;
  }
  const std::vector<JsonValue> masks = one_for_each(mask, elements.size());
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (mask && !masks[i].is_array()) masks[i].refuse("must be an array, as input_ids is a batch");
    read_id_rows(elements[i], mask ? masks[i] : mask, vocabulary, rows);
  }
}

}  // namespace

std::vector<std::vector<Token>> read_id_records(const std::vector<JsonValue>& values,
                                                Index vocabulary) {
  const JsonValue no_mask = JsonValue::parse("null", "");
  std::vector<IdRow> rows;
  for (const JsonValue& value : values) read_id_rows(value, no_mask, vocabulary, rows);
  std::vector<std::vector<Token>> documents;
  documents.reserve(rows.size());
  for (IdRow& row : rows) documents.push_back(std::move(row.ids));
  // One bare array is what a person writes, and a tokenizer does not.
  const bool is_bare =
      rows.size() == 1 && rows[0].unmasked && rows[0].unmasked->where() == values[0].where();
  if (const auto padding = is_bare ? std::nullopt : likely_padding(documents)) {
    if (const std::optional<JsonValue>& row = rows[padding->row].unmasked) {
      row->refuse(fmt::format(
          "looks padded with the id {}, which would be scored. Save the ids without padding, or as "
          "input_ids with an attention_mask, which is all ones if there is none",
          padding->id));
    }
  }
  return documents;
}

}  // namespace scissorhands
